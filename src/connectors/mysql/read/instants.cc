#include "connectors/mysql/read/instants.h"

#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <ranges>

#include "connectors/mysql/read/dialect.h"
#include "convert/time_zone.h"

namespace sluice::mysql {
namespace {

// One for each set of rules for summer time that is in wide use.
constexpr std::string_view kZonesWithSummerTime[] = {
    "America/New_York",  "America/Chicago",  "America/Denver",     "America/Los_Angeles",
    "America/Anchorage", "America/Halifax",  "America/St_Johns",   "America/Santiago",
    "Europe/London",     "Europe/Berlin",    "Europe/Athens",      "Asia/Jerusalem",
    "Africa/Cairo",      "Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"};

sql::TypePtr InstantIn(std::string_view zone) {
  return arrow::timestamp(arrow::TimeUnit::MICRO, std::string(zone));
}

sql::TypePtr InstantAtOffset(int64_t seconds) {
  const int64_t minutes = std::abs(seconds) / 60;
  return InstantIn(fmt::format("{}{:02}:{:02}", seconds < 0 ? '-' : '+', minutes / 60, minutes % 60));
}

// By its offsets in each week of the last year.
sql::TypePtr RecogniseZone(Connection& connection) {
  constexpr int64_t kWeek = int64_t{7} * 86'400;
  std::vector<int64_t> moments;
  std::vector<std::string> list;
  for (int week = 0; week < 53; ++week) {
    moments.push_back(std::time(nullptr) - week * kWeek);
    list.push_back(
        fmt::format("TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME({0})) - {0}", moments.back()));
  }
  const auto rows = sql::TryQuery(connection, fmt::format("SELECT {}", fmt::join(list, ", ")));
  if (!rows || rows->empty()) return nullptr;
  const std::vector<int64_t> offsets(std::from_range, rows->front() | std::views::transform(sql::CountIn));
  if (std::ranges::count(offsets, offsets.front()) == std::ssize(offsets))
    return InstantAtOffset(offsets.front());

  for (const std::string_view name : kZonesWithSummerTime) {
    const auto zone = convert::TimeZone::Find(name);
    const auto offset_at = [&](int64_t moment) { return zone->OffsetAt(moment * convert::kMicrosPerSecond); };
    if (zone && std::ranges::equal(moments, offsets, {}, offset_at)) return InstantIn(name);
  }
  return nullptr;
}

std::string EpochOf(std::string_view column) {
  return fmt::format(", CAST(UNIX_TIMESTAMP({}) * 1000000 AS SIGNED)", column);
}

}  // namespace

SessionZone SessionZone::Of(Connection& connection) {
  if (const auto rows = sql::TryQuery(connection, "SELECT @@time_zone, @@system_time_zone");
      rows && !rows->empty()) {
    // The system's zone is known only by an abbreviation, and CST is both Shanghai and Chicago.
    const bool is_system = rows->front()[0] == "SYSTEM";
    const std::string name = rows->front()[is_system ? 1 : 0].value_or("");
    const auto zone =
        !is_system || name == "UTC" || name.contains('/') ? convert::TimeZone::Find(name) : std::nullopt;
    if (zone)
      return {zone->fixed_offset(),
              zone->fixed_offset() ? InstantAtOffset(*zone->fixed_offset()) : InstantIn(name)};
  }
  if (sql::TypePtr type = RecogniseZone(connection)) return {.instant_type = std::move(type)};
  sql::kReadLog.Warn(
      "the server's time zone is not one that Sluice recognises, so a target without zones gets each "
      "TIMESTAMP "
      "in the job's zone. Set common.column.timeZone to the server's to get the times that it shows");
  return {.instant_type = InstantIn("UTC")};
}

Statement PrepareWithEpochs(Connection& connection, const std::string& query,
                            std::span<const MYSQL_FIELD> fields) {
  std::string from_tables;
  std::string from_subquery;
  for (const MYSQL_FIELD& field : fields | std::views::filter(IsTimestamp)) {
    from_tables += EpochOf(connection.QuoteName(field.table) + "." + connection.QuoteName(field.org_name));
    from_subquery += EpochOf(connection.QuoteName(field.name));
  }
  const auto tokens = sql::Tokenize(query, kLexicon);
  const auto find = [&](std::string_view clause) {
    return std::ranges::find_if(
        tokens, [&](const sql::Token& token) { return token.depth == 0 && token.Is(clause); });
  };

  // Only a table's own column tells the two passes of an hour that the clocks repeat apart.
  if (const auto from = find("from");
      from != tokens.end() && from != tokens.begin() && find("rollup") == tokens.end()) {
    const size_t list_end = std::prev(from)->text.end() - query.data();
    if (Statement extended = TryPrepare(connection, std::string(query).insert(list_end, from_tables)))
      return extended;
  }
  // MariaDB keeps a subquery's order only if it has a limit.
  const bool add_limit = find("order") != tokens.end() && find("limit") == tokens.end();
  return TryPrepare(connection, fmt::format("SELECT q.*{} FROM ({}{}) AS q", from_subquery, query,
                                            add_limit ? " LIMIT 18446744073709551615" : ""));
}

}  // namespace sluice::mysql
