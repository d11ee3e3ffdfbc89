#pragma once

#include <string_view>
#include <vector>

#include "convert/target_column.h"

namespace sluice::files {

// The columns of a flat Parquet message type: "message m { required int64 id; optional binary s (UTF8); }".
// Throws kBadJob for a field that Sluice would not write as declared.
std::vector<convert::TargetColumn> ParseParquetSchema(std::string_view text);

}  // namespace sluice::files
