#include <arrow/array/array_primitive.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "formats/bytes.h"
#include "formats/table/stored_values.h"
#include "formats/table/table_file.h"

namespace sluice::formats {
namespace {

using TypePtr = std::shared_ptr<arrow::DataType>;

// How the file's writer counted days and hours.
struct Clock {
  Clock(const ::parquet::FileMetaData& file, Int96 int96, const convert::Conventions& job)
      : conventions(job) {
    const auto value = [&](const char* key) {
      const auto& pairs = file.key_value_metadata();
      return pairs && pairs->Contains(key) ? std::optional(*pairs->Get(key)) : std::nullopt;
    };
    const bool by_java = file.created_by().starts_with("parquet-mr");
    if (const auto spark = value("org.apache.spark.version")) {
      hybrid = *spark < "3.0.0" || value("org.apache.spark.legacyDateTime");
      hybrid_int96 = *spark < "3.1.0" || value("org.apache.spark.legacyINT96");
    } else if (by_java && file.schema()->name() == "hive_schema") {
      hybrid = value("writer.date.proleptic") != "true";
      hybrid_int96 = true;
    }
    int96_is_instant = int96 == Int96::kInstant || (int96 == Int96::kByWriter && by_java);
    const auto zone = value("org.apache.spark.timeZone").or_else([&] { return value("writer.time.zone"); });
    writer_zone = zone.and_then(convert::TimeZone::Find).value_or(job.zone());
  }

  // What an old writer meant is the wall-clock time that it saw.
  int64_t Proleptic(int64_t second, bool is_instant) const {
    if (second >= kSecondOf1900 || second < -TimestampBuilder::kMaxSecond) return second;
    if (!is_instant) return ProlepticSecond(second);
    const int64_t wall_clock = ProlepticSecond(second + OldJavaOffset(writer_zone, second));
    return wall_clock - writer_zone.OffsetAtWallClock(wall_clock * convert::kMicrosPerSecond);
  }

  convert::Conventions conventions;
  convert::TimeZone writer_zone;
  bool hybrid = false;
  bool hybrid_int96 = false;
  bool int96_is_instant = false;
};

// The type that stands for all spellings of the same values. Null if there is none.
TypePtr PlainType(const TypePtr& type) {
  using enum arrow::Type::type;
  switch (type->id()) {
    case EXTENSION:
      return PlainType(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    case DICTIONARY:
      return PlainType(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case UINT8:
    case UINT16:
    case UINT32:
      return arrow::int64();
    case HALF_FLOAT:
      return arrow::float32();
    case LARGE_STRING:
    case STRING_VIEW:
      return arrow::utf8();
    case LARGE_BINARY:
    case BINARY_VIEW:
    case FIXED_SIZE_BINARY:
      return arrow::binary();
    case DECIMAL32:
    case DECIMAL64: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
      return arrow::decimal128(decimal.precision(), decimal.scale());
    }
    case DATE64:
      return arrow::date32();
    case TIME32:
    case TIME64:
    case DURATION:
      return arrow::duration(arrow::TimeUnit::MICRO);
    case TIMESTAMP:
      return TimestampBuilder::Type(!static_cast<const arrow::TimestampType&>(*type).timezone().empty());
    case LARGE_LIST:
    case FIXED_SIZE_LIST:
      return arrow::list(type->field(0));
    case LIST_VIEW:
    case LARGE_LIST_VIEW:
      return nullptr;
    default:
      return type;
  }
}

ArrayPtr ReadTimestamps(const arrow::TimestampArray& times, bool instants, bool hybrid, const Clock& clock) {
  constexpr std::array<int64_t, 4> kPerSecond = {1, 1000, 1'000'000, 1'000'000'000};
  const int64_t per_second = kPerSecond[static_cast<const arrow::TimestampType&>(*times.type()).unit()];
  TimestampBuilder out(instants ? &clock.conventions.zone() : nullptr, times.length());
  for (int64_t row = 0; row < times.length(); ++row) {
    if (times.IsNull(row)) {
      out.AppendNull();
      continue;
    }
    const int64_t second = convert::FloorDiv(times.Value(row), per_second);
    out.Append(hybrid ? clock.Proleptic(second, instants) : second,
               convert::FloorMod(times.Value(row), per_second) * (1'000'000'000 / per_second));
  }
  return out.Finish();
}

ArrayPtr RebaseDates(const arrow::Date32Array& days) {
  ColumnBuilder out(arrow::date32(), days.length());
  for (const std::optional<int32_t> day : days)
    day ? out.Append(static_cast<int32_t>(ProlepticDay(*day))) : out.AppendNull();
  return out.Finish();
}

// Changes the outermost type only. `has_int96` says what a timestamp without a zone was in the file.
ArrayPtr MakePlain(ArrayPtr values, bool has_int96, const Clock& clock) {
  if (values->type_id() == arrow::Type::EXTENSION)
    values = static_cast<const arrow::ExtensionArray&>(*values).storage();
  const TypePtr type = PlainType(values->type());
  if (!type) Throw(ErrorKind::kFatal, "values of type {} cannot be read", values->type()->ToString());
  if (values->type_id() == arrow::Type::TIMESTAMP) {
    const bool zoned = !static_cast<const arrow::TimestampType&>(*type).timezone().empty();
    const bool is_int96 = has_int96 && !zoned;
    // Spark never rebases its timestamps without a zone.
    return ReadTimestamps(static_cast<const arrow::TimestampArray&>(*values),
                          is_int96 ? clock.int96_is_instant : zoned,
                          is_int96 ? clock.hybrid_int96 : clock.hybrid && zoned, clock);
  }
  if (arrow::is_time(values->type_id())) {
    return Unwrap(Unwrap(arrow::compute::Cast(*values, arrow::time64(arrow::TimeUnit::MICRO)))->View(type));
  }
  if (type != values->type()) values = Unwrap(arrow::compute::Cast(*values, type));
  return type->id() == arrow::Type::DATE32 && clock.hybrid
             ? RebaseDates(static_cast<const arrow::Date32Array&>(*values))
             : values;
}

// Arrow would lose either the nanoseconds or the year 9999, so a plain INT96 column is read here.
ArrayPtr ReadInt96(::parquet::Int96Reader& column, int64_t rows, const Clock& clock) {
  constexpr int64_t kJulianDayOf1970 = 2'440'588;
  constexpr int64_t kNanosPerSecond = 1'000'000'000;
  const bool is_optional = column.descr()->max_definition_level() > 0;
  std::vector<int16_t> levels(rows);
  std::vector<::parquet::Int96> values(rows);
  TimestampBuilder out(clock.int96_is_instant ? &clock.conventions.zone() : nullptr, rows);
  while (rows > 0) {
    int64_t filled = 0;
    const int64_t count = column.ReadBatch(rows, levels.data(), nullptr, values.data(), &filled);
    if (count == 0 || filled != (is_optional ? std::count(levels.begin(), levels.begin() + count, 1) : count))
      Throw(ErrorKind::kFatal, "a row group has fewer rows than the footer says");
    const ::parquet::Int96* value = values.data();
    for (int64_t i = 0; i < count; ++i) {
      if (is_optional && levels[i] != 1) {
        out.AppendNull();
        continue;
      }
      const auto nanos = Load<int64_t>(reinterpret_cast<const char*>(value));
      const int64_t second = (static_cast<int32_t>((value++)->value[2]) - kJulianDayOf1970) * 86'400 +
                             convert::FloorDiv(nanos, kNanosPerSecond);
      out.Append(clock.hybrid_int96 ? clock.Proleptic(second, clock.int96_is_instant) : second,
                 convert::FloorMod(nanos, kNanosPerSecond));
    }
    rows -= count;
  }
  return out.Finish();
}

// A field at the top of the schema.
struct Column {
  std::vector<int> leaves;
  bool has_int96 = false;
  bool is_int96 = false;
};

int64_t StartOf(const ::parquet::RowGroupMetaData& group) {
  const auto first = group.ColumnChunk(0);
  const int64_t dictionary = first->has_dictionary_page() ? first->dictionary_page_offset() : 0;
  return std::max<int64_t>(
      dictionary > 0 ? std::min(dictionary, first->data_page_offset()) : first->data_page_offset(), 0);
}

class ParquetScan final : public TableScan {
 public:
  ParquetScan(std::shared_ptr<::parquet::arrow::FileReader> file, ByteRange range,
              std::vector<Column> columns, const Clock& clock)
      : file_(std::move(file)), range_(range), columns_(std::move(columns)), clock_(clock) {}

  StoredRows Next(int64_t max_rows) override {
    while (left_in_group_ <= 0) {
      if (next_group_ == file_->num_row_groups()) return {};
      StartGroup(next_group_++);
    }
    StoredRows stored{.count = std::min(max_rows, left_in_group_)};
    left_in_group_ -= stored.count;
    std::shared_ptr<arrow::RecordBatch> batch;
    if (batches_) {
      file_->set_batch_size(stored.count);
      batch = Unwrap(batches_->Next());
      if (!batch || batch->num_rows() != stored.count)
        Throw(ErrorKind::kFatal, "a row group has fewer rows than the footer says");
      Check(batch->Validate());
    }
    int next_in_batch = 0;
    auto int96 = int96_readers_.begin();
    for (const Column& column : columns_) {
      stored.columns.push_back(
          column.is_int96 ? ReadInt96(static_cast<::parquet::Int96Reader&>(**int96++), stored.count, clock_)
                          : Finish(batch->column(next_in_batch++), column));
    }
    return stored;
  }

 private:
  void StartGroup(int index) {
    const auto group = file_->parquet_reader()->RowGroup(index);
    if (group->metadata()->num_rows() == 0 || !range_.Contains(StartOf(*group->metadata()))) return;
    left_in_group_ = group->metadata()->num_rows();
    int96_readers_.clear();
    batches_.reset();
    std::vector<int> leaves;
    for (const Column& column : columns_) {
      column.is_int96 ? int96_readers_.push_back(group->Column(column.leaves[0]))
                      : leaves.append_range(column.leaves);
    }
    if (!leaves.empty()) batches_ = Unwrap(file_->GetRecordBatchReader({index}, leaves));
  }

  ArrayPtr Finish(const ArrayPtr& values, const Column& column) const {
    const auto plain = [&](const ArrayPtr& array) { return MakePlain(array, column.has_int96, clock_); };
    const ArrayPtr top = plain(values);
    if (!arrow::is_nested(top->type_id())) return CheckValues(top);
    Check(top->ValidateFull());
    return CheckValues(NestedAsJson(top, plain, clock_.conventions));
  }

  const std::shared_ptr<::parquet::arrow::FileReader> file_;
  const ByteRange range_;
  const std::vector<Column> columns_;
  const Clock& clock_;
  int next_group_ = 0;
  int64_t left_in_group_ = 0;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::vector<std::shared_ptr<::parquet::ColumnReader>> int96_readers_;
};

class ParquetFile final : public TableFile {
 public:
  ParquetFile(FileInput in, Int96 int96, const convert::Conventions& conventions)
      : in_(std::move(in)),
        metadata_(::parquet::ReadMetaData(in_)),
        clock_(*metadata_, int96, conventions),
        unused_(OpenReader()) {
    for (const ::parquet::arrow::SchemaField& field : unused_->manifest().schema_fields) {
      Column& column = columns_.emplace_back();
      AddLeaves(field, column);
      column.is_int96 = column.has_int96 && field.is_leaf();
      TypePtr type =
          column.is_int96 ? TimestampBuilder::Type(clock_.int96_is_instant) : PlainType(field.field->type());
      if (column.leaves.empty()) type = nullptr;
      fields_.push_back({field.field->name(), type && arrow::is_nested(type->id()) ? arrow::utf8() : type});
    }
    int64_t rows_left = metadata_->num_rows();
    for (int i = 0; i < metadata_->num_row_groups() && rows_left >= 0; ++i) {
      const int64_t rows = metadata_->RowGroup(i)->num_rows();
      rows_left = rows < 0 ? -1 : rows_left - rows;
    }
    if (rows_left != 0) Throw(ErrorKind::kFatal, "its row groups do not add up to its rows");
  }

  const std::vector<StoredField>& fields() const override { return fields_; }
  bool has_rows() const override { return metadata_->num_rows() > 0; }

  int64_t Boundary(int64_t offset) override {
    const int64_t size = Unwrap(in_->GetSize());
    int64_t nearest = offset < size / 2 ? 0 : size;
    for (int i = 1; i < metadata_->num_row_groups(); ++i) {
      const int64_t start = StartOf(*metadata_->RowGroup(i));
      if (std::abs(start - offset) < std::abs(nearest - offset)) nearest = start;
    }
    return nearest;
  }

  std::unique_ptr<TableScan> Scan(ByteRange range, const std::vector<int>& fields) override {
    std::vector<Column> columns;
    columns.reserve(fields.size());
    for (const int field : fields) columns.push_back(columns_[field]);
    return std::make_unique<ParquetScan>(unused_ ? std::move(unused_) : OpenReader(), range,
                                         std::move(columns), clock_);
  }

 private:
  std::shared_ptr<::parquet::arrow::FileReader> OpenReader() const {
    ::parquet::ReaderProperties pages;
    pages.set_page_checksum_verification(true);
    // A file that is in memory already needs no buffers.
    if (!in_->supports_zero_copy()) pages.enable_buffered_stream();
    pages.set_buffer_size(ReadAheadBytes(metadata_->num_columns()));
    ::parquet::ArrowReaderProperties columns(/*use_threads=*/false);
    columns.set_pre_buffer(false);
    columns.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    ::parquet::arrow::FileReaderBuilder builder;
    Check(builder.Open(in_, pages, metadata_));
    return Unwrap(builder.properties(columns)->Build());
  }

  void AddLeaves(const ::parquet::arrow::SchemaField& field, Column& column) const {
    for (const auto& child : field.children) AddLeaves(child, column);
    if (!field.is_leaf()) return;
    column.leaves.push_back(field.column_index);
    column.has_int96 |=
        metadata_->schema()->Column(field.column_index)->physical_type() == ::parquet::Type::INT96;
  }

  const FileInput in_;
  const std::shared_ptr<::parquet::FileMetaData> metadata_;
  const Clock clock_;
  std::shared_ptr<::parquet::arrow::FileReader> unused_;  // The first scan takes it.
  std::vector<Column> columns_;
  std::vector<StoredField> fields_;
};

}  // namespace

std::unique_ptr<TableFile> OpenParquet(FileInput in, Int96 int96, const convert::Conventions& conventions) {
  return std::make_unique<ParquetFile>(std::move(in), int96, conventions);
}

}  // namespace sluice::formats
