#pragma once

#include "contract/plugin.h"

namespace sluice::files {

Plugin<Sink> HdfsWriter();
Plugin<Sink> TxtFileWriter();

}  // namespace sluice::files
