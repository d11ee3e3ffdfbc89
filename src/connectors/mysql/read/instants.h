#pragma once

#include <optional>
#include <string>

#include "connectors/mysql/connection.h"
#include "connectors/mysql/read/row_stream.h"

// A TIMESTAMP is an instant, but the server sends the wall-clock time of the session's zone. That zone is
// left as it is, because it also decides what the job's own now() and date literals mean.
namespace sluice::mysql {

inline bool IsTimestamp(const MYSQL_FIELD& field) { return field.type == MYSQL_TYPE_TIMESTAMP; }

struct SessionZone {
  static SessionZone Of(Connection& connection);

  // Where it never changes, in seconds east of UTC. Then the instant follows from the wall clock.
  std::optional<int> fixed_offset;
  // An instant that names this zone, so that a target without zones gets the time that MySQL shows.
  sql::TypePtr instant_type;
};

// The query with one more column at its end for each TIMESTAMP among `fields`: its microseconds from 1970.
// Null if the server does not take that.
Statement PrepareWithEpochs(Connection& connection, const std::string& query,
                            std::span<const MYSQL_FIELD> fields);

}  // namespace sluice::mysql
