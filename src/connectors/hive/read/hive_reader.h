#pragma once

#include "contract/plugin.h"

namespace sluice::hive {

Plugin<Source> HiveReader();

}  // namespace sluice::hive
