#pragma once

#include <memory>
#include <string>
#include <vector>

#include "connectors/postgresql/connection.h"
#include "connectors/postgresql/write/catalog.h"
#include "connectors/postgresql/write/dialect.h"

namespace sluice::postgresql {

// A payload's row is a tuple of binary COPY: the number of fields, then those of FieldEncoder.
struct Layout {
  const write::Insertion& insertion;
  Ways ways;
  std::vector<int> formats;  // For each column, as libpq counts: 1 for binary and 0 for text.
};

// The savepoint that every transaction starts with, and that a transport moves along.
inline constexpr std::string_view kMark = "SAVEPOINT sluice";

// Binary COPY where the layout allows it, else pipelined prepared statements of many rows.
std::unique_ptr<write::Transport> OpenTransport(const Layout& layout, Connection& connection);

// What comes before the rows: "INSERT INTO t (a, b)".
std::string InsertInto(const Layout& layout, const Connection& connection);

}  // namespace sluice::postgresql
