#include "connectors/stream/plugins.h"

#include "connectors/stream/stream_reader.h"
#include "connectors/stream/stream_writer.h"

namespace sluice::stream {

void AddPlugins(Plugins& plugins) {
  plugins.readers.push_back(StreamReaderPlugin());
  plugins.writers.push_back(StreamWriterPlugin());
}

}  // namespace sluice::stream
