#include "connectors/registry.h"

#include "connectors/files/plugins.h"
#include "connectors/stream/plugins.h"

namespace sluice {

const Plugins& BuiltInPlugins() {
  static const Plugins plugins = [] {
    Plugins all;
    files::AddPlugins(all);
    stream::AddPlugins(all);
    return all;
  }();
  return plugins;
}

}  // namespace sluice
