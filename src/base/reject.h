#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice {

// Why a row is dirty. The names (RejectCodeName) are part of the reject file's format.
enum class RejectCode {
  kNotANumber,
  kNotADate,
  kNotABoolean,
  kOutOfRange,
  kLosesPrecision,
  kTooLong,
  kNullNotAllowed,
  kBadEncoding,
  kHoldsDelimiter,
  kMalformedRow,
  kTransformer,
  kDuplicateKey,
  kRefusedByTarget,
};

std::string_view RejectCodeName(RejectCode code);

// One reason why one row of a batch cannot be loaded. A row may collect several; the first is reported.
struct Reject {
  static constexpr int kNoColumn = -1;

  int64_t row = 0;
  int column = kNoColumn;
  RejectCode code = RejectCode::kRefusedByTarget;
  std::string reason;
};

// Values that became NULL by one of DataX's rules. They are not dirty, but the summary counts them.
struct NullTally {
  int64_t zero_dates = 0;
  int64_t empty_numbers = 0;

  NullTally& operator+=(const NullTally& other) {
    zero_dates += other.zero_dates;
    empty_numbers += other.empty_numbers;
    return *this;
  }
};

}  // namespace sluice
