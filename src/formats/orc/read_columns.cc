#include "formats/orc/read_columns.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type_traits.h>
#include <arrow/util/bitmap_builders.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <orc/Type.hh>
#include <orc/Vector.hh>

#include "base/arrow_status.h"
#include "formats/bytes.h"
#include "formats/table/stored_values.h"

namespace {
std::atomic<bool> liborc_has_asked_for_a_zone = false;
}  // namespace

// liborc wants a zone file for each name, so it cannot read "GMT+08:00", which DataX writes, nor any
// timestamp on a host without those files; and it has no setting for that. The program's own definition of
// its look-up takes the place of the library's. It answers UTC, and ReadTimestamps applies the real zone.
// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
namespace orc {

class Timezone {
 public:
  virtual ~Timezone();
};
std::unique_ptr<Timezone> getTimezone(const std::string& name, const std::vector<unsigned char>& zone_file);

const Timezone& getTimezoneByName(const std::string& /*name*/) {
  static const Timezone& utc = []() -> const Timezone& {
    std::vector<unsigned char> file(54);
    std::ranges::copy(std::string_view("TZif"), file.begin());
    file[39] = 1;  // One type of local time, all zeros,
    file[43] = 4;  // and four bytes for its name.
    return *getTimezone("UTC", file).release();
  }();
  liborc_has_asked_for_a_zone = true;
  return utc;
}

}  // namespace orc
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

namespace sluice::formats::orc {
namespace {

using ::orc::ColumnVectorBatch;

constexpr int64_t kOrcEpoch = 1'420'070'400;  // 2015-01-01, in the writer's zone.
constexpr int64_t kMaxBatchBytes = 1 << 30;

bool IsSparkWallClock(const ::orc::Type& type) {
  constexpr const char* kKey = "spark.sql.catalyst.type";
  return type.hasAttributeKey(kKey) && type.getAttributeValue(kKey) == "timestamp_ntz";
}

bool IsNull(const ColumnVectorBatch& batch, uint64_t row) {
  return batch.hasNulls && batch.notNull[row] == 0;
}

// `buffers` follow the validity bitmap.
ArrayPtr MakeArray(std::shared_ptr<arrow::DataType> type, const ColumnVectorBatch& batch,
                   arrow::BufferVector buffers, arrow::ArrayDataVector children = {}) {
  const std::span<const uint8_t> valid(reinterpret_cast<const uint8_t*>(batch.notNull.data()),
                                       batch.numElements);
  buffers.insert(buffers.begin(), batch.hasNulls ? Unwrap(arrow::internal::BytesToBits(valid)) : nullptr);
  return arrow::MakeArray(arrow::ArrayData::Make(std::move(type), static_cast<int64_t>(batch.numElements),
                                                 std::move(buffers), std::move(children)));
}

// A NULL row holds zero.
template <typename Value>
ArrayPtr ReadFixed(const ::orc::Type& type, const ColumnVectorBatch& batch, auto value_at) {
  const auto rows = static_cast<int64_t>(batch.numElements);
  ByteBuffer values;
  char* out = values.Reserve(rows * sizeof(Value));
  for (int64_t row = 0; row < rows; ++row)
    out = Put<Value>(out, IsNull(batch, row) ? Value() : value_at(row));
  values.Advance(rows * sizeof(Value));
  return MakeArray(TypeOf(type), batch, {values.Finish()});
}

template <typename Vector>
ArrayPtr ReadNumbers(const ::orc::Type& type, const ColumnVectorBatch& batch) {
  const auto* values = dynamic_cast<const Vector&>(batch).data.data();
  return ReadFixed<std::remove_cvref_t<decltype(*values)>>(type, batch,
                                                           [=](int64_t row) { return values[row]; });
}

ArrayPtr ReadBooleans(const ColumnVectorBatch& batch) {
  const auto* values =
      reinterpret_cast<const uint8_t*>(dynamic_cast<const ::orc::ByteVectorBatch&>(batch).data.data());
  return MakeArray(arrow::boolean(), batch,
                   {Unwrap(arrow::internal::BytesToBits({values, batch.numElements}))});
}

ArrayPtr ReadDecimals(const ::orc::Type& type, const ColumnVectorBatch& batch) {
  if (const auto* narrow = dynamic_cast<const ::orc::Decimal64VectorBatch*>(&batch)) {
    return ReadFixed<Int128>(type, batch,
                             [values = narrow->values.data()](int64_t row) { return values[row]; });
  }
  const ::orc::Int128* values = dynamic_cast<const ::orc::Decimal128VectorBatch&>(batch).values.data();
  return ReadFixed<UInt128>(type, batch, [=](int64_t row) {
    return static_cast<UInt128>(values[row].getHighBits()) << 64 | values[row].getLowBits();
  });
}

ArrayPtr ReadStrings(const ::orc::Type& type, const ColumnVectorBatch& batch) {
  const auto& strings = dynamic_cast<const ::orc::StringVectorBatch&>(batch);
  const auto rows = static_cast<int64_t>(batch.numElements);
  ByteBuffer offsets;
  char* next_offset = Put<int32_t>(offsets.Reserve((rows + 1) * 4), 0);
  int64_t total = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t length = IsNull(batch, row) ? 0 : strings.length[row];
    if (length < 0 || length > kMaxBatchBytes - total) {
      Throw(ErrorKind::kFatal, "the length of a text is damaged, or a few rows pass the limit of 1 GiB");
    }
    total += length;
    next_offset = Put(next_offset, static_cast<int32_t>(total));
  }
  offsets.Advance((rows + 1) * 4);

  ByteBuffer bytes;
  char* out = bytes.Reserve(total);
  for (int64_t row = 0; row < rows; ++row) {
    if (!IsNull(batch, row)) out = std::copy_n(strings.data[row], strings.length[row], out);
  }
  bytes.Advance(total);
  return MakeArray(TypeOf(type), batch, {offsets.Finish(), bytes.Finish()});
}

ArrayPtr ReadTimestamps(const ColumnVectorBatch& batch, bool instants, const Clock& clock) {
  const auto& times = dynamic_cast<const ::orc::TimestampVectorBatch&>(batch);
  const convert::TimeZone zone = instants ? convert::TimeZone() : clock.writer_zone;
  const int epoch_offset = zone.OffsetAtWallClock(kOrcEpoch * convert::kMicrosPerSecond);
  const std::optional<int> fixed_offset = zone.fixed_offset();
  TimestampBuilder out(instants ? &clock.conventions.zone() : nullptr,
                       static_cast<int64_t>(batch.numElements));
  for (uint64_t row = 0; row < batch.numElements; ++row) {
    if (IsNull(batch, row)) {
      out.AppendNull();
      continue;
    }
    int64_t second = times.data[row];
    if (second < -TimestampBuilder::kMaxSecond || second > TimestampBuilder::kMaxSecond)
      TimestampBuilder::FailOutOfRange();
    // Writers round milliseconds before 1970 towards zero. liborc has undone that as if the zone were UTC.
    const bool has_millis = times.nanoseconds[row] > 999'999;
    if (has_millis && second < 0) ++second;
    second -= epoch_offset;
    if (has_millis && second < 0) --second;
    second += fixed_offset ? *fixed_offset : OldJavaOffset(zone, second);
    out.Append(clock.hybrid_calendar ? ProlepticSecond(second) : second, times.nanoseconds[row]);
  }
  return out.Finish();
}

std::shared_ptr<arrow::Buffer> ReadOffsets(const ::orc::DataBuffer<int64_t>& offsets, uint64_t rows,
                                           int64_t items) {
  ByteBuffer narrow;
  for (uint64_t row = 0; row <= rows; ++row) {
    if (offsets[row] < (row == 0 ? 0 : offsets[row - 1]) || offsets[row] > items) {
      Throw(ErrorKind::kFatal, "the length of a list or map is damaged");
    }
    narrow.AppendValue(static_cast<int32_t>(offsets[row]));
  }
  return narrow.Finish();
}

ArrayPtr ReadValues(const ::orc::Type& type, const ColumnVectorBatch& batch, const Clock& clock);

// liborc leaves the items of the last batch in place when this one has none.
ArrayPtr ReadItems(const ::orc::Type& type, const ColumnVectorBatch& items, int64_t count,
                   const Clock& clock) {
  return count == 0 ? Unwrap(arrow::MakeEmptyArray(arrow::utf8())) : ReadValues(type, items, clock);
}

ArrayPtr ReadList(const ::orc::Type& type, const ::orc::ListVectorBatch& batch, const Clock& clock) {
  const ArrayPtr items =
      ReadItems(*type.getSubtype(0), *batch.elements, batch.offsets[batch.numElements], clock);
  return MakeArray(arrow::list(items->type()), batch,
                   {ReadOffsets(batch.offsets, batch.numElements, items->length())}, {items->data()});
}

ArrayPtr ReadMap(const ::orc::Type& type, const ::orc::MapVectorBatch& batch, const Clock& clock) {
  const int64_t count = batch.offsets[batch.numElements];
  const ArrayPtr keys = ReadItems(*type.getSubtype(0), *batch.keys, count, clock);
  const ArrayPtr items = ReadItems(*type.getSubtype(1), *batch.elements, count, clock);
  // Arrow's maps allow no NULL key.
  if (keys->null_count() > 0) Throw(ErrorKind::kFatal, "a map has a NULL key, which JSON cannot hold");
  const auto map = arrow::map(keys->type(), items->type());
  return MakeArray(map, batch, {ReadOffsets(batch.offsets, batch.numElements, keys->length())},
                   {arrow::ArrayData::Make(map->field(0)->type(), keys->length(), {nullptr},
                                           {keys->data(), items->data()}, 0)});
}

ArrayPtr ReadStruct(const ::orc::Type& type, const ::orc::StructVectorBatch& batch, const Clock& clock) {
  arrow::FieldVector fields;
  arrow::ArrayDataVector children;
  for (size_t i = 0; i < batch.fields.size(); ++i) {
    children.push_back(ReadValues(*type.getSubtype(i), *batch.fields[i], clock)->data());
    fields.push_back(arrow::field(type.getFieldName(i), children.back()->type));
  }
  return MakeArray(arrow::struct_(fields), batch, {}, std::move(children));
}

ArrayPtr ReadValues(const ::orc::Type& type, const ColumnVectorBatch& batch, const Clock& clock) {
  switch (type.getKind()) {
    case ::orc::BOOLEAN:
      return ReadBooleans(batch);
    case ::orc::BYTE:
      return ReadNumbers<::orc::ByteVectorBatch>(type, batch);
    case ::orc::SHORT:
      return ReadNumbers<::orc::ShortVectorBatch>(type, batch);
    case ::orc::INT:
      return ReadNumbers<::orc::IntVectorBatch>(type, batch);
    case ::orc::LONG:
      return ReadNumbers<::orc::LongVectorBatch>(type, batch);
    case ::orc::FLOAT:
      return ReadNumbers<::orc::FloatVectorBatch>(type, batch);
    case ::orc::DOUBLE:
      return ReadNumbers<::orc::DoubleVectorBatch>(type, batch);
    case ::orc::DECIMAL:
      return ReadDecimals(type, batch);
    case ::orc::DATE:
      return ReadFixed<int32_t>(
          type, batch,
          [&, days = dynamic_cast<const ::orc::LongVectorBatch&>(batch).data.data()](int64_t row) {
            if (!std::in_range<int32_t>(days[row])) Throw(ErrorKind::kFatal, "a date is damaged");
            return static_cast<int32_t>(clock.hybrid_calendar ? ProlepticDay(days[row]) : days[row]);
          });
    case ::orc::TIMESTAMP:
    case ::orc::TIMESTAMP_INSTANT:
      return ReadTimestamps(batch, type.getKind() == ::orc::TIMESTAMP_INSTANT, clock);
    case ::orc::LIST:
      return ReadList(type, dynamic_cast<const ::orc::ListVectorBatch&>(batch), clock);
    case ::orc::MAP:
      return ReadMap(type, dynamic_cast<const ::orc::MapVectorBatch&>(batch), clock);
    case ::orc::STRUCT:
      return ReadStruct(type, dynamic_cast<const ::orc::StructVectorBatch&>(batch), clock);
    default:
      return ReadStrings(type, batch);
  }
}

}  // namespace

std::shared_ptr<arrow::DataType> TypeOf(const ::orc::Type& type) {
  switch (type.getKind()) {
    case ::orc::BOOLEAN:
      return arrow::boolean();
    case ::orc::BYTE:
      return arrow::int8();
    case ::orc::SHORT:
      return arrow::int16();
    case ::orc::INT:
      return arrow::int32();
    case ::orc::LONG:
      return IsSparkWallClock(type) ? TimestampBuilder::Type(/*instants=*/false) : arrow::int64();
    case ::orc::FLOAT:
      return arrow::float32();
    case ::orc::DOUBLE:
      return arrow::float64();
    case ::orc::DECIMAL:
      // Hive 0.11 declared no precision.
      if (type.getPrecision() == 0)
        return arrow::decimal128(::orc::DEFAULT_DECIMAL_PRECISION, ::orc::DEFAULT_DECIMAL_SCALE);
      if (type.getPrecision() > 38 || type.getScale() > type.getPrecision()) return nullptr;
      return arrow::decimal128(static_cast<int>(type.getPrecision()), static_cast<int>(type.getScale()));
    case ::orc::DATE:
      return arrow::date32();
    case ::orc::TIMESTAMP:
    case ::orc::TIMESTAMP_INSTANT:
      return TimestampBuilder::Type(type.getKind() == ::orc::TIMESTAMP_INSTANT);
    case ::orc::BINARY:
      return arrow::binary();
    case ::orc::STRING:
    case ::orc::VARCHAR:
    case ::orc::CHAR:
    case ::orc::LIST:
    case ::orc::MAP:
    case ::orc::STRUCT:
      for (uint64_t i = 0; i < type.getSubtypeCount(); ++i) {
        if (!TypeOf(*type.getSubtype(i))) return nullptr;
      }
      return arrow::utf8();
    default:
      return nullptr;
  }
}

ArrayPtr ReadColumn(const ::orc::Type& type, const ColumnVectorBatch& batch, const Clock& clock) {
  const ArrayPtr values = ReadValues(type, batch, clock);
  return CheckValues(arrow::is_nested(values->type_id())
                         ? NestedAsJson(values, std::identity(), clock.conventions)
                         : values);
}

void CheckZonesAreOurs() {
  if (!liborc_has_asked_for_a_zone) {
    Throw(ErrorKind::kFatal,
          "this liborc binds its own symbols, so timestamps would be wrong; build it without -Bsymbolic");
  }
}

}  // namespace sluice::formats::orc
