#pragma once

#include "contract/plugin.h"

namespace sluice::files {

Plugin<Source> TxtFileReader();

}  // namespace sluice::files
