#include "connectors/mysql/write/column_types.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/text.h"
#include "convert/civil.h"
#include "convert/conversion.h"

namespace sluice::mysql {
namespace {

using convert::kMicrosPerDay;
using convert::kMicrosPerSecond;
using write::Cells;

constexpr int64_t kFirstDay = convert::DaysFromCivil({0, 1, 1});
constexpr int64_t kLastDay = convert::DaysFromCivil({9999, 12, 31});
constexpr int64_t kMaxTime = (839 * 3600 - 1) * kMicrosPerSecond;
constexpr int kFirstYear = 1901;
constexpr int kLastYear = 2155;

// JSON has no character set.
constexpr std::string_view kHoldEveryCharacter[] = {"",        "binary", "utf8mb4", "utf16",
                                                    "utf16le", "utf32",  "gb18030"};

const std::map<std::string_view, int> kIntegerBits = {
    {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}};
const std::map<std::string_view, int64_t> kMaxBytes = {{"tinytext", 0xFF},       {"tinyblob", 0xFF},
                                                       {"text", 0xFFFF},         {"blob", 0xFFFF},
                                                       {"mediumtext", 0xFFFFFF}, {"mediumblob", 0xFFFFFF}};

int Argument(const write::Column& column, size_t index, int otherwise) {
  return index < column.arguments.size() ? column.arguments[index] : otherwise;
}

bool TakesBytes(std::string_view type) {
  return std::ranges::any_of(std::array{"binary", "blob", "vector", "geom", "point", "linestring", "polygon"},
                             [&](const char* part) { return type.contains(part); });
}

bool AsNumber(const write::Column& column, convert::TargetColumn& target) {
  const std::string& type = column.base_type;
  if (const auto bits = kIntegerBits.find(type); bits != kIntegerBits.end()) {
    const bool is_unsigned = column.type_name.contains("unsigned");
    target.type = is_unsigned && bits->second == 64 ? arrow::uint64() : arrow::int64();
    if (bits->second == 64) return true;
    target.min = is_unsigned ? 0 : -(int64_t{1} << (bits->second - 1));
    target.max = *target.min + (int64_t{1} << bits->second) - 1;
  } else if (type == "decimal") {
    const int precision = Argument(column, 0, 10);
    const int scale = Argument(column, 1, 0);
    target.type = precision <= 38 ? arrow::decimal128(precision, scale) : arrow::decimal256(precision, scale);
  } else if (type == "float" || type == "double") {
    target.type = type == "float" ? arrow::float32() : arrow::float64();
    target.finite_only = true;
  } else if (type == "year") {
    target.type = arrow::int64();
    target.min = 0;
    target.max = kLastYear;
  }
  return target.type != nullptr;
}

bool AsMoment(const write::Column& column, const arrow::DataType& source, convert::TargetColumn& target) {
  const std::string& type = column.base_type;
  const auto set = [&](std::shared_ptr<arrow::DataType> arrow_type, int64_t min, int64_t max) {
    target.type = std::move(arrow_type);
    target.min = min;
    target.max = max;
    target.fraction_digits = Argument(column, 0, 0);
  };
  const auto wall_clock = arrow::timestamp(arrow::TimeUnit::MICRO);
  if (type == "date") {
    set(arrow::date32(), kFirstDay, kLastDay);
  } else if (type == "datetime") {
    set(wall_clock, kFirstDay * kMicrosPerDay, (kLastDay + 1) * kMicrosPerDay - 1);
  } else if (type == "timestamp" && convert::IsInstant(source)) {
    // The upper end differs from server to server.
    set(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), kMicrosPerSecond, kLastDay * kMicrosPerDay);
  } else if (type == "timestamp") {
    set(wall_clock, -kMicrosPerDay, kLastDay * kMicrosPerDay);
  } else if (type == "time") {
    set(arrow::duration(arrow::TimeUnit::MICRO), -kMaxTime - kMicrosPerSecond + 1,
        kMaxTime + kMicrosPerSecond - 1);
  }
  return target.type != nullptr;
}

// From a number, bytes, `true`, or as many binary digits as the column has bits, which is PostgreSQL's
// spelling.
std::optional<uint64_t> ReadBits(const Cells& cells, int64_t row, size_t width) {
  if (cells.type() == arrow::Type::UINT64) return cells.Get<uint64_t>(row);
  const std::string_view text = cells.Bytes(row);
  uint64_t bits = 0;
  if (cells.type() == arrow::Type::BINARY) {
    for (const unsigned char byte : text) {
      if (bits >> 56 != 0) return std::nullopt;
      bits = bits << 8 | byte;
    }
    return bits;
  }
  if (EqualsIgnoreCase(text, "true") || EqualsIgnoreCase(text, "false")) return text.size() == 4 ? 1 : 0;
  const int base = text.size() == width && text.find_first_not_of("01") == text.npos ? 2 : 10;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), bits, base);
  return error == std::errc() && end == text.end() ? std::optional(bits) : std::nullopt;
}

}  // namespace

convert::TargetColumn TargetColumnFor(const write::Column& column, const arrow::DataType& source) {
  convert::TargetColumn target{
      .name = column.name, .type_name = column.type_name, .nullable = column.nullable};
  target.empty_as_null = AsNumber(column, target);
  if (target.type || AsMoment(column, source, target)) return target;

  const std::string& type = column.base_type;
  if (type == "bit") {
    target.type = source.id() == arrow::Type::BINARY   ? arrow::binary()
                  : source.id() == arrow::Type::STRING ? arrow::utf8()
                                                       : arrow::uint64();
    return target;
  }
  const bool takes_bytes = TakesBytes(type);
  target.type = takes_bytes ? arrow::binary() : arrow::utf8();
  if (type.ends_with("char")) target.max_characters = Argument(column, 0, 1);
  if (type.ends_with("binary")) target.max_bytes = Argument(column, 0, 1);
  if (kMaxBytes.contains(type) && (takes_bytes || column.detail.starts_with("utf8")))
    target.max_bytes = kMaxBytes.at(type);
  return target;
}

std::shared_ptr<arrow::Array> MakeSendable(const write::Column& column, int index,
                                           const std::shared_ptr<arrow::Array>& values, int offset_seconds,
                                           convert::Findings& findings) {
  const Cells cells(*values);
  const int64_t count = values->length();
  const auto reject = [&](int64_t row, RejectCode code, std::string reason) {
    findings.rejects.push_back({.row = row, .column = index, .code = code, .reason = std::move(reason)});
  };
  const auto map = [&](std::shared_ptr<arrow::DataType> type, auto value_of) {
    ColumnBuilder builder(std::move(type), count);
    for (int64_t row = 0; row < count; ++row)
      cells.IsNull(row) ? builder.AppendNull() : builder.Append(value_of(row));
    return builder.Finish();
  };

  if (column.base_type == "bit") {
    const int width = Argument(column, 0, 1);
    return map(arrow::uint64(), [&](int64_t row) {
      const auto bits = ReadBits(cells, row, width);
      if (!bits || (width < 64 && *bits >> width != 0)) {
        reject(row, RejectCode::kOutOfRange,
               fmt::format("{} does not fit {}", bits ? std::to_string(*bits) : Excerpt(cells.Bytes(row)),
                           column.type_name));
      }
      return bits.value_or(0);
    });
  }
  if (convert::IsInstant(*values->type()) && offset_seconds != 0) {
    // Unsigned, since a value that is rejected already may be anything.
    return map(values->type(),
               [&](int64_t row) { return cells.Get<uint64_t>(row) + offset_seconds * kMicrosPerSecond; });
  }
  if (column.base_type == "year") {
    for (int64_t row = 0; row < count; ++row) {
      const auto year = cells.Get<int64_t>(row);
      if (cells.IsNull(row) || year == 0 || year >= kFirstYear) continue;
      reject(row, RejectCode::kOutOfRange,
             fmt::format("{} is not a year from {} to {}", year, kFirstYear, kLastYear));
    }
  }
  // The commonest refusal by far. The server judges all other characters.
  const auto starts_four_bytes = [](unsigned char byte) { return byte >= 0xF0; };
  if (cells.type() == arrow::Type::STRING && !std::ranges::contains(kHoldEveryCharacter, column.detail)) {
    for (int64_t row = 0; row < count; ++row) {
      if (cells.IsNull(row) || std::ranges::none_of(cells.Bytes(row), starts_four_bytes)) continue;
      reject(row, RejectCode::kBadEncoding,
             fmt::format("{} has a character that {} cannot hold; the column needs utf8mb4",
                         Excerpt(cells.Bytes(row)), column.detail));
    }
  }
  return values;
}

}  // namespace sluice::mysql
