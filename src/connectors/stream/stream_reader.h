#pragma once

#include "contract/plugin.h"

namespace sluice::stream {

Plugin<Source> StreamReaderPlugin();

}  // namespace sluice::stream
