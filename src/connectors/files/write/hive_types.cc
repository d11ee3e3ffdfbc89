#include "connectors/files/write/hive_types.h"

#include <arrow/type.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "convert/civil.h"

namespace sluice::files {
namespace {

constexpr int kMaxPrecision = 38;
constexpr int kFallbackScale = 18;

struct Spelling {
  std::string word;
  std::vector<int64_t> arguments;
};

Spelling ParseSpelling(std::string_view type) {
  const size_t open = type.find('(');
  Spelling spelling{.word = ToLower(Trim(type.substr(0, open)))};
  if (open == std::string_view::npos || type.contains('<')) return spelling;
  for (const auto piece : SplitAt(type.substr(open + 1, type.size() - open - 2), ',')) {
    const auto number = ParseInteger(Trim(piece));
    if (!number || !type.ends_with(')')) {
      Throw(ErrorKind::kBadJob, "{} must have whole numbers in its brackets, as in decimal(12,2)",
            Excerpt(type));
    }
    spelling.arguments.push_back(*number);
  }
  return spelling;
}

std::shared_ptr<arrow::DataType> PlainType(std::string_view word) {
  const std::vector<std::pair<std::vector<std::string_view>, std::shared_ptr<arrow::DataType>>> types = {
      {{"tinyint", "byte"}, arrow::int8()},
      {{"smallint", "short"}, arrow::int16()},
      {{"int", "integer"}, arrow::int32()},
      {{"bigint", "long"}, arrow::int64()},
      {{"float"}, arrow::float32()},
      {{"double", "double precision"}, arrow::float64()},
      {{"string", "varchar", "char", "text"}, arrow::utf8()},
      {{"boolean", "bool"}, arrow::boolean()},
      {{"date"}, arrow::date32()},
      {{"timestamp", "datetime"}, arrow::timestamp(arrow::TimeUnit::MICRO)},
      {{"binary", "bytes"}, arrow::binary()},
  };
  for (const auto& [words, type] : types) {
    if (std::ranges::contains(words, word)) return type;
  }
  return nullptr;
}

// Hive reads a date outside the years 1 to 9999 as NULL, or as another date.
void LimitYears(convert::TargetColumn& column) {
  const bool is_date = column.type->id() == arrow::Type::DATE32;
  if (!is_date && column.type->id() != arrow::Type::TIMESTAMP) return;
  const int64_t per_day = is_date ? 1 : convert::kMicrosPerDay;
  column.min = convert::DaysFromCivil({1, 1, 1}) * per_day;
  column.max = convert::DaysFromCivil({10'000, 1, 1}) * per_day - 1;
}

bool IsHiveDecimal(int64_t precision, int64_t scale) {
  return precision >= 1 && precision <= kMaxPrecision && scale >= 0 && scale <= precision;
}

}  // namespace

convert::TargetColumn HiveColumn(std::string name, std::string_view type) {
  type = Trim(type);
  convert::TargetColumn column{.name = std::move(name), .type_name = ToUpper(type)};
  const auto [word, arguments] = ParseSpelling(type);

  if (word == "decimal" || word == "numeric") {
    if (arguments.empty()) return column;
    const int64_t scale = arguments.size() > 1 ? arguments[1] : 0;
    if (arguments.size() > 2 || !IsHiveDecimal(arguments[0], scale)) {
      Throw(ErrorKind::kBadJob, "{} needs a precision from 1 to {} and a scale no larger than that",
            Excerpt(type), kMaxPrecision);
    }
    column.type = arrow::decimal128(static_cast<int>(arguments[0]), static_cast<int>(scale));
    return column;
  }

  column.type = PlainType(word);
  if ((word == "varchar" || word == "char") && arguments.size() == 1 && arguments[0] > 0) {
    column.max_characters = arguments[0];
  } else if (!column.type || !arguments.empty()) {
    Throw(ErrorKind::kBadJob,
          "{} is not a type that can be written. Use TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, "
          "DECIMAL(p,s), STRING, VARCHAR(n), CHAR(n), BOOLEAN, DATE, TIMESTAMP or BINARY",
          Excerpt(type));
  }
  LimitYears(column);
  return column;
}

void ResolveBareDecimal(convert::TargetColumn& column, const arrow::DataType& source) {
  const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&source);
  const bool fits = decimal != nullptr && IsHiveDecimal(decimal->precision(), decimal->scale());
  const int precision = fits ? decimal->precision() : kMaxPrecision;
  const int scale = fits ? decimal->scale() : kFallbackScale;
  column.type = arrow::decimal128(precision, scale);
  column.type_name = fmt::format("DECIMAL({},{})", precision, scale);
  column.exact_scale = true;
}

}  // namespace sluice::files
