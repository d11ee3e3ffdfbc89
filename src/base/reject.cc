#include "base/reject.h"

#include <utility>

namespace sluice {

std::string_view RejectCodeName(RejectCode code) {
  switch (code) {
    case RejectCode::kNotANumber:
      return "not_a_number";
    case RejectCode::kNotADate:
      return "not_a_date";
    case RejectCode::kNotABoolean:
      return "not_a_boolean";
    case RejectCode::kOutOfRange:
      return "out_of_range";
    case RejectCode::kLosesPrecision:
      return "loses_precision";
    case RejectCode::kTooLong:
      return "too_long";
    case RejectCode::kNullNotAllowed:
      return "null_not_allowed";
    case RejectCode::kBadEncoding:
      return "bad_encoding";
    case RejectCode::kHoldsDelimiter:
      return "holds_delimiter";
    case RejectCode::kMalformedRow:
      return "malformed_row";
    case RejectCode::kTransformer:
      return "transformer";
    case RejectCode::kDuplicateKey:
      return "duplicate_key";
    case RejectCode::kRefusedByTarget:
      return "refused_by_target";
  }
  std::unreachable();
}

}  // namespace sluice
