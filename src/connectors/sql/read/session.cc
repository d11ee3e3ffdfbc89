#include "connectors/sql/read/session.h"

#include "base/text.h"

namespace sluice::sql {

std::optional<std::vector<TextRow>> TryQuery(Connection& connection, const std::string& statement) {
  try {
    return connection.Query(statement);
  } catch (const ServerError& error) {
    if (error.kind() == ErrorKind::kTransient) throw;
    kReadLog.Debug("going on without {}: {}", Excerpt(statement), error.what());
    return std::nullopt;
  }
}

int64_t CountIn(const std::optional<std::string>& value) {
  return ParseInteger(value.value_or("")).value_or(0);
}

}  // namespace sluice::sql
