#include "connectors/sqlite/read/row_reader.h"

#include <arrow/array/array_primitive.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <re2/re2.h>

#include <charconv>

#include "base/text.h"
#include "connectors/sql/read/cells.h"
#include "convert/number_text.h"

namespace sluice::sqlite {
namespace {

// SQLite's own rules of affinity, in its order. Dates, and expressions, are read as they are stored: as text.
sql::TypePtr TypeOf(const char* declared) {
  const std::string type = ToUpper(declared == nullptr ? "" : declared);
  if (type.contains("INT")) return arrow::int64();
  if (type.contains("CHAR") || type.contains("CLOB") || type.contains("TEXT")) return arrow::utf8();
  if (type.contains("BLOB") || type.contains("BINARY")) return arrow::binary();
  if (type.contains("REAL") || type.contains("FLOA") || type.contains("DOUB")) return arrow::float64();
  if (type.starts_with("BOOL")) return arrow::boolean();
  static constexpr LazyRE2 kDecimal{R"((?:DECIMAL|NUMERIC) *\( *(\d+) *, *(\d+) *\))"};
  int precision = 0;
  int scale = 0;
  const auto decimal =
      RE2::FullMatch(type, *kDecimal, &precision, &scale) ? sql::DecimalType(precision, scale) : nullptr;
  return decimal ? decimal : arrow::utf8();
}

template <typename Number>
void AppendAsText(Number number, ColumnBuilder& text) {
  char* const begin = text.bytes().Reserve(convert::kMaxNumberText);
  if constexpr (std::is_floating_point_v<Number>) {
    text.bytes().Advance(convert::WriteFloat(number, begin) - begin);
  } else {
    text.bytes().Advance(std::to_chars(begin, begin + convert::kMaxNumberText, number).ptr - begin);
  }
  text.EndValue();
}

// One column of one batch. Numbers are kept as such until a value of another kind turns them all to text.
class Column {
 public:
  explicit Column(sql::TypePtr type)
      : type_(std::move(type)),
        kept_(type_->id() == arrow::Type::INT64    ? SQLITE_INTEGER
              : type_->id() == arrow::Type::DOUBLE ? SQLITE_FLOAT
                                                   : SQLITE_TEXT),
        values_(kept_ == SQLITE_TEXT ? arrow::binary() : type_) {}

  // Returns the value's size.
  int64_t Append(sqlite3_value* value) {
    const int kind = sqlite3_value_type(value);
    if (kind == SQLITE_NULL) {
      values_.AppendNull();
      return 1;
    }
    if (kind != kept_ && kept_ != SQLITE_TEXT) TurnToText();
    if (kind == SQLITE_INTEGER) return AppendNumber<int64_t>(sqlite3_value_int64(value));
    if (kind == SQLITE_FLOAT) return AppendNumber(sqlite3_value_double(value));
    const void* data = kind == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
    const int size = sqlite3_value_bytes(value);
    values_.AppendBytes(size == 0 ? "" : std::string_view(static_cast<const char*>(data), size));
    return size + 4;
  }

  sql::ArrayPtr Finish(bool raw_text) {
    sql::ArrayPtr values = values_.Finish();
    const arrow::Type::type wanted = type_->id();
    if (kept_ != SQLITE_TEXT || wanted == arrow::Type::BINARY ||
        (raw_text && wanted == arrow::Type::STRING)) {
      return values;
    }
    values = sql::AsTextIfValid(values);
    return wanted == arrow::Type::BOOL || arrow::is_decimal(wanted) ? sql::ParseIfAllFit(values, type_)
                                                                    : values;
  }

 private:
  template <typename Number>
  int64_t AppendNumber(Number number) {
    if (kept_ == SQLITE_TEXT) {
      AppendAsText(number, values_);
    } else {
      values_.Append(number);
    }
    return sizeof(Number);
  }

  void TurnToText() {
    const sql::ArrayPtr numbers = std::exchange(values_, ColumnBuilder(arrow::binary())).Finish();
    for (int64_t row = 0; row < numbers->length(); ++row) {
      if (numbers->IsNull(row)) {
        values_.AppendNull();
      } else if (kept_ == SQLITE_INTEGER) {
        AppendAsText(static_cast<const arrow::Int64Array&>(*numbers).Value(row), values_);
      } else {
        AppendAsText(static_cast<const arrow::DoubleArray&>(*numbers).Value(row), values_);
      }
    }
    kept_ = SQLITE_TEXT;
  }

  sql::TypePtr type_;
  int kept_;
  ColumnBuilder values_;
};

class RowReader final : public Reader {
 public:
  RowReader(Connection& connection, Statement statement, BatchSize size, bool raw_text)
      : connection_(connection),
        statement_(std::move(statement)),
        schema_(SchemaOf(statement_)),
        size_(size),
        raw_text_(raw_text) {}

  std::optional<Fetched> Next() override {
    std::vector<Column> columns;
    for (const auto& field : schema_->fields()) columns.emplace_back(field->type());
    int64_t rows = 0;
    int64_t bytes = 0;
    for (; !finished_ && rows < size_.rows && bytes < size_.bytes; ++rows) {
      finished_ = !connection_.Step(statement_.get());
      if (finished_) break;
      for (int column = 0; column < std::ssize(columns); ++column) {
        bytes += columns[column].Append(sqlite3_column_value(statement_.get(), column));
      }
    }
    if (rows == 0) return std::nullopt;
    return Fetched{bytes, [columns = std::move(columns), rows, raw_text = raw_text_]() mutable {
                     std::vector<sql::ArrayPtr> arrays;
                     arrays.reserve(columns.size());
                     for (Column& column : columns) arrays.push_back(column.Finish(raw_text));
                     return sql::MakeBatch(std::move(arrays), rows);
                   }};
  }

 private:
  Connection& connection_;
  const Statement statement_;
  const std::shared_ptr<arrow::Schema> schema_;
  const BatchSize size_;
  const bool raw_text_;
  bool finished_ = false;
};

}  // namespace

std::shared_ptr<arrow::Schema> SchemaOf(const Statement& statement) {
  arrow::FieldVector fields;
  for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
    fields.push_back(arrow::field(sqlite3_column_name(statement.get(), column),
                                  TypeOf(sqlite3_column_decltype(statement.get(), column))));
  }
  if (fields.empty()) throw sql::ServerError(ErrorKind::kBadJob, "the statement is not a query");
  return arrow::schema(std::move(fields));
}

std::unique_ptr<Reader> ReadRows(Connection& connection, Statement statement, BatchSize size, bool raw_text) {
  return std::make_unique<RowReader>(connection, std::move(statement), size, raw_text);
}

}  // namespace sluice::sqlite
