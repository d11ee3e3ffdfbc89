#include "connectors/sql/write/payload.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <arrow/type_traits.h>
#include <arrow/util/decimal.h>
#include <utility>

#include <charconv>

#include "convert/date_text.h"
#include "convert/number_text.h"

namespace sluice::sql::write {

Cells::Cells(const arrow::Array& column)
    : type_(column.type_id()), all_null_(type_ == arrow::Type::NA), offset_(column.offset()) {
  if (all_null_) return;
  const arrow::ArrayData& data = *column.data();
  if (column.null_count() > 0) validity_ = column.null_bitmap_data();
  values_ = data.GetValues<uint8_t>(1, 0);
  if (holds_bytes()) bytes_ = data.GetValues<char>(2, 0);
  if (arrow::is_decimal(type_)) scale_ = static_cast<const arrow::DecimalType&>(*data.type).scale();
}

int64_t Cells::Integer(int64_t row) const {
  switch (type_) {
    case arrow::Type::BOOL:
      return Bool(row) ? 1 : 0;
    case arrow::Type::INT8:
      return Get<int8_t>(row);
    case arrow::Type::INT16:
      return Get<int16_t>(row);
    case arrow::Type::INT32:
      return Get<int32_t>(row);
    default:
      return Get<int64_t>(row);
  }
}

char* Cells::WriteText(int64_t row, char* out) const {
  char* const limit = out + kMaxText;
  switch (type_) {
    case arrow::Type::UINT64:
      return std::to_chars(out, limit, Get<uint64_t>(row)).ptr;
    case arrow::Type::FLOAT:
      // Servers read a double and narrow it, which the float's own shortest digits may not survive.
      return std::to_chars(out, limit, static_cast<double>(Get<float>(row))).ptr;
    case arrow::Type::DOUBLE:
      return std::to_chars(out, limit, Get<double>(row)).ptr;
    case arrow::Type::DECIMAL128:
      return convert::WriteDecimal(Get<convert::Int128>(row), scale_, out);
    case arrow::Type::DECIMAL256: {
      const std::string digits = arrow::Decimal256(values_ + (offset_ + row) * 32).ToIntegerString();
      const bool negative = digits.starts_with('-');
      return convert::WriteDecimal(negative, std::string_view(digits).substr(negative ? 1 : 0), scale_, out);
    }
    case arrow::Type::DATE32:
      return convert::WriteDate(Get<int32_t>(row), out);
    case arrow::Type::TIMESTAMP:
      return convert::WriteTimestamp(Get<int64_t>(row), out);
    case arrow::Type::DURATION:
      return convert::WriteDuration(Get<int64_t>(row), out);
    default:
      return std::to_chars(out, limit, Integer(row)).ptr;
  }
}

Payload::Payload(std::shared_ptr<arrow::RecordBatch> batch) : rows(std::move(batch)) {
  for (const auto& column : rows->columns()) cells.emplace_back(*column);
  kept.reserve(rows->num_rows());
  starts.reserve(rows->num_rows() + 1);
}

void Payload::Keep(const std::vector<bool>& flags, bool wanted) {
  const std::vector<int> all_rows = std::exchange(kept, {});
  const std::vector<int64_t> all_starts = std::exchange(starts, {0});
  for (size_t at = 0; at < all_rows.size(); ++at) {
    if (flags[at] != wanted) continue;
    const int64_t size = all_starts[at + 1] - all_starts[at];
    if (size > 0) std::memmove(bytes.data() + starts.back(), bytes.data() + all_starts[at], size);
    kept.push_back(all_rows[at]);
    starts.push_back(starts.back() + size);
  }
}

int64_t Payload::VariableBytes(int64_t first, int64_t last) const {
  int64_t size = 0;
  for (const Cells& column : cells) {
    if (column.holds_bytes()) size += std::ssize(column.Bytes(first, last));
  }
  return size;
}

int64_t Payload::EstimateBytes() const {
  constexpr int64_t kBytesPerValue = 10;
  return VariableBytes(0, rows->num_rows() - 1) + rows->num_rows() * rows->num_columns() * kBytesPerValue;
}

std::vector<bool> Payload::RejectedRows(const convert::Findings& findings) const {
  std::vector<bool> rejected(rows->num_rows());
  for (const Reject& reject : findings.rejects) rejected[reject.row] = true;
  return rejected;
}

std::shared_ptr<arrow::RecordBatch> WithColumns(const arrow::RecordBatch& rows, arrow::ArrayVector columns) {
  arrow::FieldVector fields = rows.schema()->fields();
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = fields[i]->WithType(columns[i]->type());
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.num_rows(), std::move(columns));
}

}  // namespace sluice::sql::write
