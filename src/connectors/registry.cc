#include "connectors/registry.h"

namespace sluice {

const Plugins& BuiltInPlugins() {
  static const Plugins plugins = [] {
    Plugins all;
    return all;
  }();
  return plugins;
}

}  // namespace sluice
