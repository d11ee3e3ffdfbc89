#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "connectors/mysql/connection.h"
#include "connectors/sql/read/session.h"

namespace sluice::mysql {

// Starts transactions that see the same rows. MySQL cannot hand a snapshot from one connection to another,
// so they must all start while nothing commits. If that cannot be shown and `connect_locker` is set, a
// connection from it locks the tables meanwhile.
sql::Snapshot ShareSnapshot(std::span<Connection* const> connections, std::span<const sql::Scan* const> scans,
                            const std::function<std::unique_ptr<Connection>()>& connect_locker);

// From SHOW ENGINE INNODB STATUS: the next transaction id and the writers under way. A commit between two
// looks changes one or the other. Nothing if one is committing now, or if the list is incomplete.
std::optional<std::string> WritersIn(std::string_view innodb_status);

}  // namespace sluice::mysql
