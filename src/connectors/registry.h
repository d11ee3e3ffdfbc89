#pragma once

#include "contract/plugin.h"

namespace sluice {

// Every reader and writer that this build has.
const Plugins& BuiltInPlugins();

}  // namespace sluice
