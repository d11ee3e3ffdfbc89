#pragma once

#include "contract/plugin.h"

namespace sluice::hive {

// After files::AddPlugins, as it extends hdfswriter.
void AddPlugins(Plugins& plugins);

}  // namespace sluice::hive
