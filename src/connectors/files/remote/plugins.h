#pragma once

#include "contract/plugin.h"

namespace sluice::files {

void AddFtpPlugins(Plugins& plugins);
void AddOssPlugins(Plugins& plugins);

}  // namespace sluice::files
