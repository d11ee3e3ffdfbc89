#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <string_view>

#include "convert/target_column.h"

namespace sluice::files {

// The column that a Hive type such as "decimal(12,2)" stands for. A bare DECIMAL is left without a
// type, for ResolveBareDecimal. Throws kBadJob, saying only what is wrong with `type`.
convert::TargetColumn HiveColumn(std::string name, std::string_view type);

// Takes the source's precision and scale, else (38,18). Either way nothing is rounded.
void ResolveBareDecimal(convert::TargetColumn& column, const arrow::DataType& source);

}  // namespace sluice::files
