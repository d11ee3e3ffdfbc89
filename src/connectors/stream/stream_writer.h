#pragma once

#include "contract/plugin.h"

namespace sluice::stream {

Plugin<Sink> StreamWriterPlugin();

}  // namespace sluice::stream
