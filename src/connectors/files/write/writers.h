#pragma once

#include "connectors/files/write/file_sink.h"
#include "contract/plugin.h"

namespace sluice::files {

Plugin<Sink> HdfsWriter();
Plugin<Sink> TxtFileWriter();

// What hdfswriter makes of its options.
FileSinkSpec ReadHdfsWriterSpec(const job::Options& options, const Context& context);

}  // namespace sluice::files
