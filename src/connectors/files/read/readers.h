#pragma once

#include "contract/plugin.h"

namespace sluice::files {

Plugin<Source> HdfsReader();
Plugin<Source> TxtFileReader();

}  // namespace sluice::files
