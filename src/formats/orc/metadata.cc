#include "formats/orc/metadata.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <array>
#include <limits>
#include <numeric>
#include <string>

#include "base/error.h"

namespace sluice::formats::orc {
namespace {

// Field numbers, by message.
namespace type {
enum { kKind = 1, kSubtypes = 2, kFieldNames = 3, kPrecision = 5, kScale = 6 };
}
namespace column {
enum { kValues = 1, kInteger, kDouble, kString, kBucket, kDecimal, kDate, kBinary, kTimestamp, kHasNull };
}
namespace range {
enum { kMinimum = 1, kMaximum, kSum };
}
namespace timestamp {
enum { kLocalMinimum = 1, kLocalMaximum, kUtcMinimum, kUtcMaximum };
}

int TypeKind(const arrow::Field& field) {
  switch (field.type()->id()) {
    case arrow::Type::BOOL:
      return 0;
    case arrow::Type::INT8:
      return 1;
    case arrow::Type::INT16:
      return 2;
    case arrow::Type::INT32:
      return 3;
    case arrow::Type::INT64:
      return 4;
    case arrow::Type::FLOAT:
      return 5;
    case arrow::Type::DOUBLE:
      return 6;
    case arrow::Type::STRING:
      return 7;
    case arrow::Type::BINARY:
      return 8;
    case arrow::Type::DECIMAL128:
      return 14;
    case arrow::Type::DATE32:
      return 15;
    default:
      if (field.type()->Equals(arrow::timestamp(arrow::TimeUnit::MICRO))) return 9;
      Throw(ErrorKind::kBadJob, "column {} is {}, which ORC cannot hold; declare one of Hive's types for it",
            field.name(), field.type()->ToString());
  }
}

std::string DecimalText(Int128 unscaled, int scale) {
  std::string text = fmt::format("{:0{}}", unscaled < 0 ? -unscaled : unscaled, scale + 1);
  if (scale > 0) text.insert(text.size() - scale, ".");
  return unscaled < 0 ? "-" + text : text;
}

Message IntegerRange(const Statistics& statistics) {
  Message message;
  message.Signed(range::kMinimum, static_cast<int64_t>(statistics.min));
  message.Signed(range::kMaximum, static_cast<int64_t>(statistics.max));
  return message;
}

// Java sorts NaN above every number.
Message RealRange(const Statistics& statistics) {
  Message message;
  message.Double(range::kMinimum, statistics.real_min);
  message.Double(range::kMaximum,
                 statistics.has_nan ? std::numeric_limits<double>::quiet_NaN() : statistics.real_max);
  return message;
}

Message TimestampRange(const Statistics& statistics) {
  // Spark cuts a filter's time to the millisecond, and would skip rows at the edge of exact bounds.
  const auto min_millis = static_cast<int64_t>(statistics.min / 1000) - 2;
  const auto max_millis = static_cast<int64_t>(statistics.max / 1000) + 2;
  // Old readers know only the local bounds, in a zone that the writer cannot know. A day covers any.
  constexpr int64_t kDayMillis = 86'400'000;
  Message message;
  message.Signed(timestamp::kLocalMinimum, min_millis - kDayMillis);
  message.Signed(timestamp::kLocalMaximum, max_millis + kDayMillis);
  message.Signed(timestamp::kUtcMinimum, min_millis).Signed(timestamp::kUtcMaximum, max_millis);
  return message;
}

// The field of ColumnStatistics for this type, and its contents.
std::pair<int, Message> DescribeValues(const Statistics& statistics, const arrow::DataType& type) {
  const auto sum = static_cast<int64_t>(statistics.sum);
  Message message;
  switch (type.id()) {
    case arrow::Type::BOOL:
      message.Packed(1, std::array{static_cast<uint64_t>(sum)});
      return {column::kBucket, std::move(message)};
    case arrow::Type::BINARY:
      message.Signed(1, sum);
      return {column::kBinary, std::move(message)};
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
      message = RealRange(statistics);
      message.Double(range::kSum, statistics.real_sum);
      return {column::kDouble, std::move(message)};
    case arrow::Type::STRING:
      // Cut bounds go here too: a reader that predates the fields for them would skip every row.
      message.Bytes(range::kMinimum, statistics.text_min).Bytes(range::kMaximum, statistics.text_max);
      message.Signed(range::kSum, sum);
      return {column::kString, std::move(message)};
    case arrow::Type::DECIMAL128: {
      const int scale = static_cast<const arrow::DecimalType&>(type).scale();
      message.Bytes(range::kMinimum, DecimalText(statistics.min, scale));
      message.Bytes(range::kMaximum, DecimalText(statistics.max, scale));
      return {column::kDecimal, std::move(message)};
    }
    case arrow::Type::DATE32:
      return {column::kDate, IntegerRange(statistics)};
    case arrow::Type::TIMESTAMP:
      return {column::kTimestamp, TimestampRange(statistics)};
    default:
      message = IntegerRange(statistics);
      if (sum == statistics.sum) message.Signed(range::kSum, sum);
      return {column::kInteger, std::move(message)};
  }
}

}  // namespace

std::vector<Message> DescribeTypes(const arrow::Schema& schema) {
  constexpr int kStruct = 12;
  std::vector<uint64_t> children(schema.num_fields());
  std::ranges::iota(children, 1);
  std::vector<Message> types(1);
  types.front().Unsigned(type::kKind, kStruct).Packed(type::kSubtypes, children);
  for (const auto& field : schema.fields()) {
    types.front().Bytes(type::kFieldNames, field->name());
    Message& message = types.emplace_back().Unsigned(type::kKind, TypeKind(*field));
    if (field->type()->id() == arrow::Type::DECIMAL128) {
      const auto& decimal = static_cast<const arrow::DecimalType&>(*field->type());
      message.Unsigned(type::kPrecision, decimal.precision()).Unsigned(type::kScale, decimal.scale());
    }
  }
  return types;
}

Message DescribeRoot(int64_t rows) {
  Message message;
  message.Unsigned(column::kValues, rows).Unsigned(column::kHasNull, 0);
  return message;
}

Message DescribeColumn(const Statistics& statistics, const arrow::DataType& type) {
  Message message;
  message.Unsigned(column::kValues, statistics.values);
  const auto [field, values] =
      DescribeValues(statistics.values > 0 ? statistics : Statistics{.min = 0, .max = 0}, type);
  // Without values there are no bounds, but readers choose a class by which field is there.
  const bool only_bounds = field != column::kBucket && field != column::kBinary;
  message.Bytes(field, statistics.values == 0 && only_bounds ? "" : values.view());
  message.Unsigned(column::kHasNull, statistics.nulls > 0);
  return message;
}

}  // namespace sluice::formats::orc
