#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <vector>

#include "formats/columnar/statistics.h"
#include "formats/orc/message.h"

namespace sluice::formats::orc {

// The Type messages of the root struct and then of each column.
// Throws kBadJob for a column that Hive's ORC types cannot hold.
std::vector<Message> DescribeTypes(const arrow::Schema& schema);

// ColumnStatistics messages.
Message DescribeRoot(int64_t rows);
Message DescribeColumn(const Statistics& statistics, const arrow::DataType& type);

}  // namespace sluice::formats::orc
