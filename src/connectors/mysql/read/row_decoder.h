#pragma once

#include <mysql.h>

#include <optional>
#include <span>
#include <vector>

#include "connectors/sql/read/cells.h"

namespace sluice::mysql {

// How one column of a result is sent, and what it becomes.
struct ColumnFormat {
  enum class Kind {
    kNull,
    kSigned,
    kUnsigned,
    kFloat,
    kDecimal,
    kBit,
    kDate,
    kDateTime,
    kEpochMicros,  // A TIMESTAMP as a number.
    kTime,
    kText,
    kBytes,
  };

  Kind kind = Kind::kBytes;
  sql::TypePtr type;
  int width = 0;                   // In the binary protocol. 0: each value starts with its length.
  int64_t offset_micros = 0;       // Taken from a kDateTime, to make it an instant.
  std::optional<size_t> replaces;  // The earlier column whose place it takes.
};

// A TIMESTAMP comes out as a wall-clock time. See SessionSettings for `raw_text`.
ColumnFormat FormatOf(const MYSQL_FIELD& field, bool raw_text);

Batch DecodeRows(const sql::RawRows& raw, std::span<const ColumnFormat> columns, bool is_binary);

}  // namespace sluice::mysql
