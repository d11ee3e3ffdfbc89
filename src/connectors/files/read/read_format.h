#pragma once

#include <string_view>

#include "formats/table/table_file.h"
#include "job/option.h"

namespace sluice::files {

// TextLayoutOptions, and the keys for ORC and Parquet.
job::OptionList ReadFormatOptions();

// `file_type` is text, csv, orc, parquet, seq or rc. Text is read as Hive reads it.
formats::ReadFormat ParseReadFormat(const job::Options& options, std::string_view file_type);

}  // namespace sluice::files
