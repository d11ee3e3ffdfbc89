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

void RunSessionStatements(Connection& connection, const std::vector<std::string>& statements) {
  for (const std::string& statement : statements) {
    try {
      connection.Execute(statement);
    } catch (const ServerError& error) {
      throw ServerError(error.kind(),
                        fmt::format("the session statement {} failed: {}", Excerpt(statement), error.what()));
    }
  }
}

int64_t CountIn(const std::optional<std::string>& value) {
  return ParseInteger(value.value_or("")).value_or(0);
}

}  // namespace sluice::sql
