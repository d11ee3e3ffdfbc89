#include "connectors/hive/write/row_shape.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "base/arrow_status.h"
#include "base/column_builder.h"
#include "base/text.h"
#include "connectors/hive/file_format.h"

namespace sluice::hive {
namespace {

constexpr size_t kMaxLevelBytes = 255;  // A directory's name.
constexpr size_t kMaxNameBytes = 767;   // The metastore's PART_NAME.

// Appends one level, or says why the value cannot name a partition.
std::optional<Reject> AppendChecked(std::string_view key, std::string_view value, std::string& name) {
  AppendLevel(key, value, name);
  if (value.contains('\0')) {
    return Reject{.reason = fmt::format("{} holds a NUL, which a partition's value cannot", Excerpt(value))};
  }
  if (name.size() - (name.rfind('/') + 1) <= kMaxLevelBytes && name.size() <= kMaxNameBytes) return {};
  return Reject{
      .code = RejectCode::kTooLong,
      .reason = fmt::format("{} makes the partition's name longer than {} bytes a level or {} in all",
                            Excerpt(value), kMaxLevelBytes, kMaxNameBytes)};
}

}  // namespace

RowShape::RowShape(const Table& table, const std::vector<std::string>& columns, const Constants& constants,
                   std::string null_partition, const convert::Conventions& conventions)
    : sources_(table.layout.columns.size(), -1),
      null_partition_(std::move(null_partition)),
      to_text_({.type = arrow::utf8()}, 0, {}) {
  arrow::FieldVector fields;
  for (const Column& column : table.layout.columns) {
    fields.push_back(arrow::field(column.name, TargetOf(table, column).type));
  }
  file_schema_ = arrow::schema(std::move(fields));
  ReadConstants(table, constants, conventions);

  std::vector<std::string> names = columns;
  if (names.empty() || names == std::vector<std::string>{"*"}) {
    names = file_schema_->field_names();
    for (const Key& key : keys_) {
      if (key.constant.empty()) names.push_back(key.name);
    }
  }
  for (const std::string& name : names) {
    const int column = FindColumn(table.layout.columns, name);
    const int key = FindColumn(table.keys, name);
    if (column < 0 && key < 0) {
      Throw(ErrorKind::kBadJob, "{} has no column {}. Its columns: {}. Its partition keys: {}",
            table.FullName(), Excerpt(name), ColumnNames(table.layout.columns), ColumnNames(table.keys));
    }
    int& source = column >= 0 ? sources_[column] : keys_[key].source;
    if (source >= 0 || (column < 0 && !keys_[key].constant.empty())) {
      Throw(ErrorKind::kBadJob, "the writer's `column` and `partition` name {} twice", Excerpt(name));
    }
    source = static_cast<int>(job_columns_.size());
    job_columns_.push_back(TargetOf(table, column >= 0 ? table.layout.columns[column] : table.keys[key]));
  }
  for (const Key& key : keys_) {
    if (key.source >= 0 || !key.constant.empty()) continue;
    Throw(ErrorKind::kBadJob,
          "the partition key {} of {} needs a value: add it to `partition` or to `column`", key.name,
          table.FullName());
  }
}

void RowShape::ReadConstants(const Table& table, const Constants& constants,
                             const convert::Conventions& conventions) {
  for (const Column& key : table.keys) keys_.push_back({.name = key.name});
  for (const auto& [name, value] : constants) {
    const int key = FindColumn(table.keys, name);
    if (key < 0) {
      Throw(ErrorKind::kBadJob, "{} has no partition key {}. Its keys: {}", table.FullName(), Excerpt(name),
            ColumnNames(table.keys));
    }
    // Through the key's type and back, so that 07 and 7 name one partition of an INT key, as in Hive.
    ColumnBuilder given(arrow::utf8());
    given.AppendBytes(value);
    convert::Findings findings;
    const convert::ColumnConverter to_key(TargetOf(table, table.keys[key]), 0, conventions);
    const auto text = to_text_.Convert(to_key.Convert(given.Finish(), findings), findings);
    std::string level;
    if (const auto reject = AppendChecked(name, value, level)) findings.rejects.push_back(*reject);
    // An empty one is most likely a variable that the scheduler left unset.
    if (value.empty() || !findings.rejects.empty()) {
      Throw(ErrorKind::kBadJob, "the writer's `partition` value for {}: {}", name,
            value.empty() ? "it is empty" : findings.rejects[0].reason);
    }
    keys_[key].constant = static_cast<const arrow::StringArray&>(*text).GetView(0);
  }
}

bool RowShape::is_dynamic() const {
  return std::ranges::any_of(keys_, [](const Key& key) { return key.source >= 0; });
}

std::string RowShape::StaticName() const {
  std::string name;
  for (const Key& key : keys_) AppendLevel(key.name, key.constant, name);
  return name;
}

std::shared_ptr<arrow::RecordBatch> RowShape::FileRows(const arrow::RecordBatch& rows) const {
  arrow::ArrayVector columns;
  for (int i = 0; i < file_schema_->num_fields(); ++i) {
    columns.push_back(sources_[i] >= 0
                          ? rows.column(sources_[i])
                          : Unwrap(arrow::MakeArrayOfNull(file_schema_->field(i)->type(), rows.num_rows())));
  }
  return arrow::RecordBatch::Make(file_schema_, rows.num_rows(), std::move(columns));
}

Grouping RowShape::Group(const arrow::RecordBatch& rows, std::vector<Reject>& rejects) const {
  std::vector<std::shared_ptr<arrow::StringArray>> texts(keys_.size());
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (keys_[i].source < 0) continue;
    convert::Findings findings;
    texts[i] = std::static_pointer_cast<arrow::StringArray>(
        to_text_.Convert(rows.column(keys_[i].source), findings));
    for (Reject& reject : findings.rejects) {
      reject.column = keys_[i].source;
      rejects.push_back(std::move(reject));
    }
  }
  const auto value_of = [&](size_t key, int64_t row) -> std::string_view {
    if (!texts[key]) return keys_[key].constant;
    return texts[key]->IsNull(row) || texts[key]->value_length(row) == 0 ? std::string_view(null_partition_)
                                                                         : texts[key]->GetView(row);
  };

  Grouping grouping{.groups = std::vector(rows.num_rows(), Grouping::kRejected)};
  std::unordered_map<std::string, int32_t> known;
  std::string values;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    values.clear();
    for (size_t key = 0; key < keys_.size(); ++key) {
      // A byte that UTF-8 never holds.
      if (texts[key]) values.append(value_of(key, row)).push_back('\xff');
    }
    auto found = known.find(values);
    if (found == known.end()) {
      std::string name;
      std::optional<Reject> reject;
      for (size_t key = 0; key < keys_.size() && !reject; ++key) {
        reject = AppendChecked(keys_[key].name, value_of(key, row), name);
        if (reject) rejects.push_back({row, keys_[key].source, reject->code, reject->reason});
      }
      if (reject) continue;
      found = known.emplace(values, static_cast<int32_t>(grouping.names.size())).first;
      grouping.names.push_back(std::move(name));
    }
    grouping.groups[row] = found->second;
  }
  return grouping;
}

}  // namespace sluice::hive
