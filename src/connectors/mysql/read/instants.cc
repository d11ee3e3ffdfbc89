#include "connectors/mysql/read/instants.h"

#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "connectors/mysql/read/dialect.h"
#include "convert/time_zone.h"

namespace sluice::mysql {
namespace {

sql::TypePtr InstantIn(const std::string& zone) { return arrow::timestamp(arrow::TimeUnit::MICRO, zone); }

sql::TypePtr InstantAtOffset(int64_t seconds) {
  const int64_t minutes = std::abs(seconds) / 60;
  return InstantIn(fmt::format("{}{:02}:{:02}", seconds < 0 ? '-' : '+', minutes / 60, minutes % 60));
}

std::string OffsetAfter(int days) {
  return fmt::format(
      "TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP() + INTERVAL {0} DAY, FROM_UNIXTIME(UNIX_TIMESTAMP() + {0} * "
      "86400))",
      days);
}

}  // namespace

SessionZone SessionZone::Of(Connection& connection) {
  const auto rows =
      sql::TryQuery(connection, fmt::format("SELECT @@time_zone, @@system_time_zone, {}, {}, {}",
                                            OffsetAfter(0), OffsetAfter(-121), OffsetAfter(-243)));
  if (!rows || rows->empty()) return {.instant_type = InstantIn("UTC")};
  const sql::TextRow& row = rows->front();

  // The system's zone is known only by an abbreviation, and CST is both Shanghai and Chicago.
  const bool is_system = row[0] == "SYSTEM";
  const std::string name = (is_system ? row[1] : row[0]).value_or("");
  if (!is_system || name == "UTC" || name.contains('/')) {
    if (const auto zone = convert::TimeZone::Find(name)) {
      const auto offset = zone->fixed_offset();
      return {offset, offset ? InstantAtOffset(*offset) : InstantIn(name)};
    }
  }
  if (row[2] == row[3] && row[2] == row[4]) return {.instant_type = InstantAtOffset(sql::CountIn(row[2]))};
  sql::kReadLog.Warn(
      "the server's zone ({}) changes its clocks and has no name to go by. A target without zones gets each "
      "TIMESTAMP in the job's zone: set common.column.timeZone to the server's to get the times that it "
      "shows",
      name);
  return {.instant_type = InstantIn("UTC")};
}

std::string WithEpochTimestamps(const Connection& connection, const std::string& query,
                                std::span<const MYSQL_FIELD> fields) {
  // Renaming lets a query have two columns of one name.
  const bool renames = connection.flavour() == Flavour::kMysql && connection.version() >= 80000;
  std::vector<std::string> names;
  std::vector<std::string> list;
  for (const MYSQL_FIELD& field : fields) {
    const std::string& name =
        names.emplace_back(renames ? fmt::format("c{}", names.size()) : connection.QuoteName(field.name));
    list.push_back(field.type == MYSQL_TYPE_TIMESTAMP
                       ? fmt::format("CAST(UNIX_TIMESTAMP({}) * 1000000 AS SIGNED)", name)
                       : name);
  }
  const auto tokens = sql::Tokenize(query, kLexicon);
  const auto has = [&](std::string_view clause) {
    return std::ranges::any_of(tokens,
                               [&](const sql::Token& token) { return token.depth == 0 && token.Is(clause); });
  };
  // MariaDB keeps a subquery's order only if it has a limit.
  const bool add_limit = connection.flavour() != Flavour::kMysql && has("order") && !has("limit");
  return fmt::format("SELECT {} FROM ({}{}) AS q{}", fmt::join(list, ", "), query,
                     add_limit ? " LIMIT 18446744073709551615" : "",
                     renames ? fmt::format(" ({})", fmt::join(names, ", ")) : "");
}

}  // namespace sluice::mysql
