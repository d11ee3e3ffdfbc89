#pragma once

#include <mysql.h>

#include <optional>
#include <span>
#include <string>

#include "connectors/mysql/connection.h"
#include "connectors/sql/read/cells.h"

// A TIMESTAMP is an instant, but the server sends the wall-clock time of the session's zone. That zone is
// left as it is, because it also decides what the job's own now() and date literals mean.
namespace sluice::mysql {

struct SessionZone {
  static SessionZone Of(Connection& connection);

  // Where it never changes, in seconds east of UTC. Then the instant follows from the wall clock.
  std::optional<int> fixed_offset;
  // An instant that names this zone, so that a target without zones gets the time that MySQL shows.
  sql::TypePtr instant_type;
};

// The query with each TIMESTAMP as microseconds from 1970. Only so is an hour that the clocks repeat exact.
std::string WithEpochTimestamps(const Connection& connection, const std::string& query,
                                std::span<const MYSQL_FIELD> fields);

}  // namespace sluice::mysql
