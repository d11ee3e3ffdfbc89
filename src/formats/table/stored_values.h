#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "base/column_builder.h"
#include "convert/conventions.h"
#include "convert/time_zone.h"

// From values as files hold them to Sluice's types.
namespace sluice::formats {

using ArrayPtr = std::shared_ptr<arrow::Array>;

// Java's old classes, and so Hive and Spark 2, count Julian days before 15 October 1582.
inline constexpr int64_t kFirstGregorianDay = -141'427;
// The day that has the same year, month and day in the proleptic Gregorian calendar.
int64_t ProlepticDay(int64_t hybrid_day);
int64_t ProlepticSecond(int64_t hybrid_second);

// Those classes also know no local mean time: before 1900 they use today's standard offset.
inline constexpr int64_t kSecondOf1900 = -2'208'988'800;
int OldJavaOffset(const convert::TimeZone& zone, int64_t instant_second);

// Builds timestamps, or their text if one has digits below the microsecond.
class TimestampBuilder {
 public:
  // With a zone, which then serves for the text, the values are instants.
  TimestampBuilder(const convert::TimeZone* zone_of_instants, int64_t expected_rows);

  static std::shared_ptr<arrow::DataType> Type(bool instants);

  void Append(int64_t second, int64_t nanos) {
    if (second < -kMaxSecond || second > kMaxSecond || nanos < 0 || nanos > 999'999'999) [[unlikely]]
      FailOutOfRange();
    if (nanos % 1000 != 0) [[unlikely]]
      finer_.emplace_back(micros_.length(), nanos);
    micros_.Append<int64_t>(second * convert::kMicrosPerSecond + nanos / 1000);
  }
  void AppendNull() { micros_.AppendNull(); }
  ArrayPtr Finish();

  // About 250,000 years, which leaves room for an offset.
  static constexpr int64_t kMaxSecond = 8'000'000'000'000;
  [[noreturn]] static void FailOutOfRange();

 private:
  const convert::TimeZone* zone_;
  ColumnBuilder micros_;
  std::vector<std::pair<int64_t, int64_t>> finer_;  // Row and nanoseconds.
};

// Lists and structs as JSON arrays and objects, and maps as objects. `flat` gives what is inside Sluice's
// types.
ArrayPtr NestedAsJson(const ArrayPtr& values, const std::function<ArrayPtr(const ArrayPtr&)>& flat,
                      const convert::Conventions& conventions);

// Text that is not all UTF-8 becomes binary. Throws for a decimal with more digits than its type.
ArrayPtr CheckValues(const ArrayPtr& values);

}  // namespace sluice::formats
