#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace sluice::convert {

// What a column must become. Sluice's Arrow types, on both sides:
//
//   null, boolean, int8 to int64, uint64, float32, float64, decimal128, decimal256, binary
//   utf8               always valid UTF-8
//   date32             proleptic Gregorian
//   timestamp(us)      a wall-clock time, without a zone
//   timestamp(us, UTC) an instant; its wall clock is the job's zone's, or that of a zone named in place of
//   UTC duration(us)       SQL TIME, which in MySQL may be negative or pass 24 hours
struct TargetColumn {
  std::string name;
  std::shared_ptr<arrow::DataType> type;  // Null takes the values as they come.
  std::string type_name;                  // As the target spells it, for messages: "DECIMAL(12,2)".

  bool nullable = true;
  bool empty_as_null = false;  // "" into a number is NULL, and is tallied.

  // A decimal is rounded half up to the scale that the target declares. Where Sluice chose the scale,
  // set this: a value that needs rounding is then dirty.
  bool exact_scale = false;
  bool finite_only = false;  // NaN and the infinities are dirty.
  int fraction_digits = 6;   // Times are rounded half up to this many digits of a second.

  // Inclusive bounds narrower than the type's, in the stored unit of an integer, date, timestamp or duration.
  std::optional<int64_t> min;
  std::optional<int64_t> max;
  std::optional<int64_t> max_characters;
  std::optional<int64_t> max_bytes;

  std::string date_pattern;  // A Java pattern for dates to or from text, in place of the job's defaults.
  bool base64 = false;       // Binary becomes text as Base64, not by decoding.
};

}  // namespace sluice::convert
