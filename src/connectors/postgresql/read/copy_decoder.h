#pragma once

#include <span>
#include <string_view>

#include "connectors/sql/read/cells.h"

namespace sluice::postgresql {

// How one column is sent in a binary COPY, and what it becomes.
struct CopyColumn {
  enum class Kind { kBoolean, kNumber, kNumeric, kDate, kTimestamp, kText, kBytes };

  // See sql::SessionSettings for `raw_text`.
  static CopyColumn Of(unsigned type_oid, int modifier, bool raw_text);

  Kind kind = Kind::kText;
  sql::TypePtr type;
  // What to select in its place, with {} for its name. A type without a decoder here is sent as its text.
  std::string_view expression = "{}";
};

// A row is its fields, each a length and that many bytes.
Batch DecodeCopyRows(const sql::RawRows& raw, std::span<const CopyColumn> columns);

}  // namespace sluice::postgresql
