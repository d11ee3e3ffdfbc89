#pragma once

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_util.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/column_builder.h"
#include "convert/convert.h"
#include "convert/date_formats.h"
#include "convert/time_zone.h"

// The inside of ColumnConverter, shared by the to_*.cc files.
namespace sluice::convert {

using Column = std::shared_ptr<arrow::ArrayData>;

// What became of one value.
enum class Verdict {
  kOk,
  kEmptyNumber,
  kNotANumber,
  kNotADate,
  kNotABoolean,
  kNotFinite,
  kOutOfRange,
  kNeedsRounding,
  kLosesDate,
  kSkippedByClockChange,
  kTooManyCharacters,
  kTooManyBytes,
  kUndecodable,
  kUnencodable,
  kNullNotAllowed,
  kNoConversion,
};

// The values of a utf8 or binary column.
class TextValues {
 public:
  explicit TextValues(const arrow::ArrayData& column)
      : offsets_(column.GetValues<int32_t>(1)),
        bytes_(column.GetValues<char>(2, 0)),
        length_(column.length) {}

  std::string_view operator[](int64_t row) const {
    return {bytes_ + offsets_[row], bytes_ + offsets_[row + 1]};
  }
  std::string_view all() const { return {bytes_ + offsets_[0], bytes_ + offsets_[length_]}; }

 private:
  const int32_t* offsets_;
  const char* bytes_;
  int64_t length_;
};

class Validity {
 public:
  explicit Validity(const arrow::ArrayData& column)
      : bits_(column.MayHaveNulls() ? column.buffers[0]->data() : nullptr), offset_(column.offset) {}

  bool operator[](int64_t row) const {
    return bits_ == nullptr || arrow::bit_util::GetBit(bits_, offset_ + row);
  }

 private:
  const uint8_t* bits_;
  int64_t offset_;
};

// One column of one batch on its way to the target. It may take several steps, each a tight loop from
// one form to the next. A value refused in one step is NULL to the next, and so is refused only once.
class Conversion {
 public:
  Conversion(const TargetColumn& target, int index, const Conventions& conventions,
             const DateFormats& formats, Column source, Findings& findings)
      : target(target),
        conventions(conventions),
        formats(formats),
        zone(ZoneOf(*source->type, conventions)),
        index_(index),
        source_(std::move(source)),
        findings_(findings) {}

  // Calls `Verdict convert(int64_t row, Value& out)` for each value of `in`.
  template <typename Value, typename Convert>
  Column Map(const Column& in, std::shared_ptr<arrow::DataType> type, Convert convert) {
    const int64_t length = in->length;
    const Validity valid(*in);
    ByteBuffer values;
    auto* const out = reinterpret_cast<Value*>(values.Reserve(length * sizeof(Value)));
    values.Advance(length * sizeof(Value));
    for (int64_t row = 0; row < length; ++row) {
      out[row] = Value();
      if (valid[row]) Judge(row, convert(row, out[row]));
    }
    return Finish(*in, std::move(type), {values.Finish()});
  }

  // Calls `Verdict convert(int64_t row, ByteBuffer& out)`, which appends the value.
  template <typename Convert>
  Column MapToBytes(const Column& in, std::shared_ptr<arrow::DataType> type, int64_t expected_bytes,
                    Convert convert) {
    const int64_t length = in->length;
    const Validity valid(*in);
    ByteBuffer offsets;
    ByteBuffer bytes;
    auto* const ends = reinterpret_cast<int32_t*>(offsets.Reserve((length + 1) * 4));
    offsets.Advance((length + 1) * 4);
    bytes.Reserve(expected_bytes);
    ends[0] = 0;
    for (int64_t row = 0; row < length; ++row) {
      if (valid[row]) Judge(row, convert(row, bytes));
      ends[row + 1] = static_cast<int32_t>(bytes.size());
    }
    return Finish(*in, std::move(type), {offsets.Finish(), bytes.Finish()});
  }

  // Calls `Verdict check(int64_t row)` for each value of `in`, and keeps the values as they are.
  template <typename Check>
  Column Filter(const Column& in, Check check) {
    const Validity valid(*in);
    for (int64_t row = 0, length = in->length; row < length; ++row) {
      if (valid[row]) Judge(row, check(row));
    }
    return Finish(in);
  }

  void Judge(int64_t row, Verdict verdict) {
    if (verdict != Verdict::kOk) [[unlikely]]
      Refuse(row, verdict);
  }

  const TargetColumn& target;
  const Conventions& conventions;
  const DateFormats& formats;
  const TimeZone zone;  // Where wall-clock times and instants meet.

 private:
  static TimeZone ZoneOf(const arrow::DataType& source, const Conventions& conventions);

  void Refuse(int64_t row, Verdict verdict);
  Reject Explain(int64_t row, Verdict verdict) const;
  std::string Show(int64_t row) const;

  Column Finish(const arrow::ArrayData& in, std::shared_ptr<arrow::DataType> type,
                arrow::BufferVector buffers);
  Column Finish(const Column& in);
  std::shared_ptr<arrow::Buffer> TakeValidity(const arrow::ArrayData& in, int64_t offset);

  int index_;
  Column source_;
  Findings& findings_;
  std::vector<int64_t> refused_;  // In the current step.
};

// The same buffers under another type.
Column Retype(const Column& in, std::shared_ptr<arrow::DataType> type);

// Booleans, and signed integers of any width, as int64.
Column WidenToInt64(Conversion& conversion, const Column& in);

// Each of these takes any type that ColumnConverter::Accepts.
Column ToText(Conversion& conversion, const Column& in);
Column ToBinary(Conversion& conversion, const Column& in);
Column ToBoolean(Conversion& conversion, const Column& in);
Column ToInt64(Conversion& conversion, const Column& in);
Column ToInteger(Conversion& conversion, const Column& in);
Column ToDecimal(Conversion& conversion, const Column& in);
Column ToFloat(Conversion& conversion, const Column& in);
Column ToTemporal(Conversion& conversion, const Column& in);
// A date or time as milliseconds from 1970 UTC, in int64.
Column ToEpochMillis(Conversion& conversion, const Column& in);

bool IsTemporal(const arrow::DataType& type);
bool IsInstant(const arrow::DataType& type);

}  // namespace sluice::convert
