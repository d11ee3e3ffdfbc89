#include <arrow/type.h>

#include <algorithm>

#include "connectors/mysql/read/row_decoder.h"

namespace sluice::mysql {
namespace {

using enum ColumnFormat::Kind;

constexpr unsigned kBinaryCharset = 63;

ColumnFormat Integer(const MYSQL_FIELD& field, int width, const sql::TypePtr& as_signed,
                     const sql::TypePtr& as_unsigned) {
  const bool is_unsigned = (field.flags & UNSIGNED_FLAG) != 0;
  return {is_unsigned ? kUnsigned : kSigned, is_unsigned ? as_unsigned : as_signed, width};
}

// The length counts the point and, unless the column is unsigned, a sign.
ColumnFormat Decimal(const MYSQL_FIELD& field) {
  const auto scale = static_cast<int>(field.decimals);
  const int length = static_cast<int>(std::min<uint64_t>(field.length, 1000));
  const int precision = length - (scale > 0 ? 1 : 0) - ((field.flags & UNSIGNED_FLAG) != 0 ? 0 : 1);
  const sql::TypePtr type = sql::DecimalType(std::max(precision, scale), scale);
  return type ? ColumnFormat{kDecimal, type} : ColumnFormat{kText, arrow::utf8()};
}

}  // namespace

ColumnFormat FormatOf(const MYSQL_FIELD& field, bool raw_text) {
  switch (field.type) {
    case MYSQL_TYPE_NULL:
      return {kNull, arrow::null()};
    case MYSQL_TYPE_TINY:
      return Integer(field, 1, arrow::int8(), arrow::int16());
    case MYSQL_TYPE_SHORT:
      return Integer(field, 2, arrow::int16(), arrow::int32());
    case MYSQL_TYPE_YEAR:
      return {kSigned, arrow::int16(), 2};
    case MYSQL_TYPE_INT24:
      return {kSigned, arrow::int32(), 4};
    case MYSQL_TYPE_LONG:
      return Integer(field, 4, arrow::int32(), arrow::int64());
    case MYSQL_TYPE_LONGLONG:
      return Integer(field, 8, arrow::int64(), arrow::uint64());
    case MYSQL_TYPE_FLOAT:
      return {kFloat, arrow::float32(), 4};
    case MYSQL_TYPE_DOUBLE:
      return {kFloat, arrow::float64(), 8};
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
      return Decimal(field);
    case MYSQL_TYPE_BIT:
      return field.length == 1 ? ColumnFormat{kBit, arrow::boolean()} : ColumnFormat{kBytes, arrow::binary()};
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_NEWDATE:
      return {kDate, arrow::date32()};
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      return {kDateTime, arrow::timestamp(arrow::TimeUnit::MICRO)};
    case MYSQL_TYPE_TIME:
      return {kTime, arrow::duration(arrow::TimeUnit::MICRO)};
    case MYSQL_TYPE_JSON:
      return {kText, arrow::utf8()};
    default:  // Strings, ENUM and SET; bytes, geometry and vectors.
      if (field.charsetnr == kBinaryCharset) return {kBytes, arrow::binary()};
      return {raw_text ? kBytes : kText, arrow::utf8()};
  }
}

}  // namespace sluice::mysql
