#pragma once

#include <arrow/type_fwd.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include "formats/columnar/statistics.h"

namespace sluice::formats::parquet {

// The types that every version of Hive reads. Throws kBadJob for a column that they cannot hold.
::parquet::schema::NodePtr DescribeSchema(const arrow::Schema& schema);

::parquet::EncodedStatistics DescribeColumn(const Statistics& statistics, const arrow::DataType& type);

}  // namespace sluice::formats::parquet
