#pragma once

#include <optional>
#include <string>

#include "connectors/mysql/write/dialect.h"

namespace sluice::mysql {

// Finds the column for the refusals that do not name one in the usual words.
class Blame {
 public:
  Blame(const write::Insertion& insertion, sql::Connection& connection)
      : insertion_(insertion), connection_(connection) {}

  // Empty if it cannot be told. `row` counts as Payload::kept does.
  std::string Column(const sql::ServerError& error, const write::Payload& payload, int row);

 private:
  std::string OfCheck(std::string_view name);
  std::string OfCharset(std::string_view charset, const write::Payload& payload, int row) const;

  const write::Insertion& insertion_;
  sql::Connection& connection_;
  std::optional<std::string> definition_;
};

}  // namespace sluice::mysql
