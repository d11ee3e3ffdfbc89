#pragma once

#include "contract/plugin.h"

namespace sluice::files {

void AddPlugins(Plugins& plugins);

}  // namespace sluice::files
