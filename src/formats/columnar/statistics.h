#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "formats/bytes.h"
#include "formats/columnar/values.h"

namespace sluice::formats {

// What readers are told about some rows of a column, so that they can skip them.
// The bounds have a meaning only where there are values.
struct Statistics {
  // Longer text is cut to a bound on the safe side of it.
  static constexpr size_t kMaxTextBytes = 256;

  // `distinct` holds each of `values` at least once.
  static Statistics Of(const Values& values, const Values& distinct, int64_t rows);

  void Merge(const Statistics& other);

  int64_t rows() const { return values + nulls; }

  int64_t values = 0;
  int64_t nulls = 0;

  // Booleans, integers, dates, timestamps and unscaled decimals.
  Int128 min = std::numeric_limits<Int128>::max();
  Int128 max = std::numeric_limits<Int128>::min();
  Int128 sum = 0;  // Not kept for decimals. For text and binary, the bytes.

  // NaN is left out of these bounds. A zero minimum is negative, and a zero maximum positive.
  double real_min = std::numeric_limits<double>::infinity();
  double real_max = -std::numeric_limits<double>::infinity();
  double real_sum = 0;
  bool has_nan = false;

  std::string text_min;
  std::string text_max;
};

}  // namespace sluice::formats
