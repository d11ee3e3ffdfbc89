#include "connectors/files/plugins.h"

#include "connectors/files/read/readers.h"
#include "connectors/files/remote/plugins.h"
#include "connectors/files/write/writers.h"

namespace sluice::files {

void AddPlugins(Plugins& plugins) {
  plugins.readers.push_back(HdfsReader());
  plugins.readers.push_back(TxtFileReader());
  plugins.writers.push_back(HdfsWriter());
  plugins.writers.push_back(TxtFileWriter());
  AddFtpPlugins(plugins);
  AddOssPlugins(plugins);
}

}  // namespace sluice::files
