#include "formats/parquet/metadata.h"

#include <arrow/type.h>

#include <array>
#include <string>

#include "base/error.h"
#include "formats/parquet/page.h"

namespace sluice::formats::parquet {
namespace {

using ::parquet::LogicalType;
using ::parquet::Repetition;
using ::parquet::Type;

::parquet::schema::NodePtr DescribeField(const arrow::Field& field) {
  const auto node = [&](Type::type physical, const std::shared_ptr<const LogicalType>& logical = nullptr,
                        int length = -1) {
    return ::parquet::schema::PrimitiveNode::Make(
        field.name(), field.nullable() ? Repetition::OPTIONAL : Repetition::REQUIRED,
        logical ? logical : LogicalType::None(), physical, length);
  };
  const arrow::DataType& type = *field.type();
  switch (type.id()) {
    case arrow::Type::BOOL:
      return node(Type::BOOLEAN);
    case arrow::Type::INT8:
    case arrow::Type::INT16:
      return node(Type::INT32, LogicalType::Int(type.bit_width(), /*is_signed=*/true));
    case arrow::Type::INT32:
      return node(Type::INT32);
    case arrow::Type::INT64:
      return node(Type::INT64);
    case arrow::Type::FLOAT:
      return node(Type::FLOAT);
    case arrow::Type::DOUBLE:
      return node(Type::DOUBLE);
    case arrow::Type::STRING:
      return node(Type::BYTE_ARRAY, LogicalType::String());
    case arrow::Type::BINARY:
      return node(Type::BYTE_ARRAY);
    case arrow::Type::DATE32:
      return node(Type::INT32, LogicalType::Date());
    case arrow::Type::TIMESTAMP:
      return node(Type::INT96);
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return node(Type::FIXED_LEN_BYTE_ARRAY, LogicalType::Decimal(decimal.precision(), decimal.scale()),
                  DecimalBytes(type));
    }
    default:
      Throw(ErrorKind::kBadJob,
            "column {} is {}, which Parquet cannot hold; declare one of Hive's types for it", field.name(),
            type.ToString());
  }
}

// As the value is in a page, but text has no length before it.
std::string DescribeBound(Int128 integer, double real, const std::string& text, const arrow::DataType& type) {
  std::array<char, sizeof(Int128)> bytes{};
  char* const start = bytes.data();
  switch (type.id()) {
    case arrow::Type::STRING:
      return text;
    case arrow::Type::BOOL:
      return {start, Put(start, integer != 0)};
    case arrow::Type::INT64:
      return {start, Put(start, static_cast<int64_t>(integer))};
    case arrow::Type::FLOAT:
      return {start, Put(start, static_cast<float>(real))};
    case arrow::Type::DOUBLE:
      return {start, Put(start, real)};
    case arrow::Type::DECIMAL128:
      return {start, PutDecimal(start, integer, DecimalBytes(type))};
    default:
      return {start, Put(start, static_cast<int32_t>(integer))};
  }
}

}  // namespace

::parquet::schema::NodePtr DescribeSchema(const arrow::Schema& schema) {
  ::parquet::schema::NodeVector fields;
  for (const auto& field : schema.fields()) fields.push_back(DescribeField(*field));
  return ::parquet::schema::GroupNode::Make("hive_schema", Repetition::REQUIRED, fields);
}

::parquet::EncodedStatistics DescribeColumn(const Statistics& statistics, const arrow::DataType& type) {
  ::parquet::EncodedStatistics encoded;
  encoded.set_null_count(statistics.nulls);
  // INT96 has no defined order, and readers disagree on where NaN belongs.
  const bool ordered =
      type.id() != arrow::Type::TIMESTAMP && type.id() != arrow::Type::BINARY && !statistics.has_nan;
  if (statistics.values == 0 || !ordered) return encoded;
  encoded.set_min(DescribeBound(statistics.min, statistics.real_min, statistics.text_min, type));
  encoded.set_max(DescribeBound(statistics.max, statistics.real_max, statistics.text_max, type));
  // This adds the bounds that old readers use. They compare byte arrays wrongly, so those get none.
  encoded.set_is_signed(type.id() != arrow::Type::STRING && type.id() != arrow::Type::DECIMAL128);
  return encoded;
}

}  // namespace sluice::formats::parquet
