#pragma once

#include "contract/plugin.h"

namespace sluice::stream {

void AddPlugins(Plugins& plugins);

}  // namespace sluice::stream
