#pragma once

#include "contract/plugin.h"

namespace sluice::postgresql {

void AddPlugins(Plugins& plugins);

}  // namespace sluice::postgresql
