#pragma once

#include "connectors/files/write/file_sink.h"
#include "contract/plugin.h"

namespace sluice::files {

Plugin<Sink> HdfsWriter();
Plugin<Sink> TxtFileWriter();

// The format and the columns of a spec, as txtfilewriter reads them from these keys and kTextFileFormat.
job::OptionList TextFileOptions();
extern const job::Option kTextFileFormat;
FileSinkSpec ReadTextFileSpec(const job::Options& options, const Context& context);

// The same as hdfswriter reads them. ORC and Parquet need these keys beside TextFileOptions.
job::OptionList ColumnarOptions();
FileSinkSpec ReadHiveFileSpec(const job::Options& options, const std::string& file_type,
                              const Context& context);

// What hdfswriter makes of its options.
FileSinkSpec ReadHdfsWriterSpec(const job::Options& options, const Context& context);

}  // namespace sluice::files
