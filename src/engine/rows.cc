#include "engine/rows.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/arrow_status.h"

namespace sluice::engine {

std::shared_ptr<arrow::RecordBatch> TakeRows(const std::shared_ptr<arrow::RecordBatch>& rows,
                                             const std::vector<int64_t>& positions) {
  const arrow::Int64Array indices(std::ssize(positions), arrow::Buffer::Wrap(positions));
  arrow::ArrayVector columns;
  for (const auto& column : rows->columns())
    columns.push_back(Unwrap(arrow::compute::Take(*column, indices)));
  return arrow::RecordBatch::Make(rows->schema(), indices.length(), std::move(columns));
}

int64_t ValueBytes(const arrow::RecordBatch& rows) {
  int64_t bytes = 0;
  for (const auto& column : rows.columns()) {
    bytes += arrow::is_binary_like(column->type_id())
                 ? static_cast<const arrow::BinaryArray&>(*column).total_values_length()
                 : (column->length() - column->null_count()) * std::max(column->type()->byte_width(), 1);
  }
  return bytes;
}

}  // namespace sluice::engine
