#include "engine/dirty_row.h"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <set>
#include <utility>

#include "base/escapes.h"
#include "base/text.h"
#include "convert/convert.h"
#include "engine/rows.h"

namespace sluice::engine {
namespace {

// Queries may give two columns one name; JSON keys must differ.
std::vector<std::string> JsonKeys(const arrow::Schema& schema) {
  std::vector<std::string> keys;
  std::set<std::string> seen;
  for (int i = 0; i < schema.num_fields(); ++i) {
    std::string name = schema.field(i)->name();
    while (!seen.insert(name).second) name += fmt::format("#{}", i + 1);
    keys.push_back(JsonString(name));
  }
  return keys;
}

std::shared_ptr<arrow::Array> AsText(const std::shared_ptr<arrow::Array>& values) {
  if (arrow::is_binary_like(values->type_id())) return values;
  static const convert::ColumnConverter kToText({.type = arrow::utf8()}, 0,
                                                convert::Conventions({.time_zone = "GMT"}));
  convert::Findings none;
  return kToText.Convert(values, none);
}

std::string JsonValue(const arrow::DataType& type, std::string_view text) {
  if (arrow::is_integer(type.id()) || type.id() == arrow::Type::BOOL) return std::string(text);
  if (type.id() == arrow::Type::BINARY) return fmt::format(R"({{"base64":"{}"}})", Base64(text));
  if (type.id() == arrow::Type::TIMESTAMP &&
      !static_cast<const arrow::TimestampType&>(type).timezone().empty()) {
    return fmt::format(R"("{}Z")", text);
  }
  return JsonString(text);
}

}  // namespace

std::string_view StepName(Step step) {
  switch (step) {
    case Step::kRead:
      return "read";
    case Step::kTransform:
      return "transform";
    case Step::kConvert:
      return "convert";
    case Step::kWrite:
      return "write";
  }
  std::unreachable();
}

void AttachSource(std::vector<DirtyRow>& rows, const Batch& batch, std::string_view split,
                  int64_t rows_before) {
  if (rows.empty()) return;
  std::vector<int64_t> positions;
  positions.reserve(rows.size());
  for (DirtyRow& row : rows) {
    positions.push_back(row.reject.row);
    row.origin = batch.locate ? batch.locate(row.reject.row)
                              : fmt::format("row {} of {}", rows_before + row.reject.row + 1, split);
    row.values = "{";
  }

  const auto source = TakeRows(batch.rows_as_read ? batch.rows_as_read : batch.rows, positions);
  const auto keys = JsonKeys(*source->schema());
  for (int column = 0; column < source->num_columns(); ++column) {
    const auto values = source->column(column);
    const auto texts = std::static_pointer_cast<arrow::BinaryArray>(AsText(values));
    for (int64_t i = 0; i < source->num_rows(); ++i) {
      DirtyRow& row = rows[i];
      row.values.append(column > 0 ? "," : "").append(keys[column]).append(":");
      row.values += texts->IsNull(i) ? "null" : JsonValue(*values->type(), texts->GetView(i));
      row.bytes += texts->value_length(i);
    }
  }
  for (DirtyRow& row : rows) row.values += '}';
}

}  // namespace sluice::engine
