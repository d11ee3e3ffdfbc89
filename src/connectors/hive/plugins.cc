#include "connectors/hive/plugins.h"

#include "connectors/hive/read/hive_reader.h"
#include "connectors/hive/write/writers.h"

namespace sluice::hive {

void AddPlugins(Plugins& plugins) {
  for (auto& writer : plugins.writers) {
    if (writer.name == "hdfswriter") AddRegistration(writer);
  }
  plugins.readers.push_back(HiveReader());
  plugins.writers.push_back(HiveWriter());
}

}  // namespace sluice::hive
