#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/connection.h"
#include "connectors/sql/read/session.h"

// The questions of sql::ReadSession, in MySQL's SQL.
namespace sluice::mysql {

std::optional<std::string> ReplicationProblem(Connection& connection);
sql::TableFacts Inspect(Connection& connection, const sql::Scan& scan);
std::optional<std::string> PrimaryKey(Connection& connection, const sql::Scan& scan);
bool ReadsWholeTable(Connection& connection, const sql::Scan& scan);
std::vector<std::string> SampleKeys(Connection& connection, const sql::Scan& scan, const std::string& key,
                                    const arrow::DataType& type, double fraction, int64_t limit);
std::vector<sql::Shard> DrdsGroups(Connection& connection, const sql::Scan& scan);
sql::StoppedClock StopClock(Connection& connection);

}  // namespace sluice::mysql
