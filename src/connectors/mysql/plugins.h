#pragma once

#include "contract/plugin.h"

namespace sluice::mysql {

void AddPlugins(Plugins& plugins);

}  // namespace sluice::mysql
