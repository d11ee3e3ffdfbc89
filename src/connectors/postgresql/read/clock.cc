#include "connectors/postgresql/read/clock.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "connectors/postgresql/connection.h"
#include "connectors/sql/tokens.h"

namespace sluice::postgresql {
namespace {

using Tokens = std::span<const sql::Token>;

constexpr std::string_view kFunctions[] = {"now", "transaction_timestamp", "statement_timestamp",
                                           "clock_timestamp"};
constexpr std::pair<std::string_view, std::string_view> kKeywords[] = {{"current_timestamp", "timestamptz"},
                                                                       {"localtimestamp", "timestamp"},
                                                                       {"current_date", "date"},
                                                                       {"current_time", "timetz"},
                                                                       {"localtime", "time"}};
constexpr std::pair<std::string_view, std::string_view> kWords[] = {{"'now'", "{}"},
                                                                    {"'today'", "CAST({} AS date)"},
                                                                    {"'yesterday'", "(CAST({} AS date) - 1)"},
                                                                    {"'tomorrow'", "(CAST({} AS date) + 1)"}};

sql::Replacement Pin(Tokens tokens, size_t at, const std::string& instant) {
  const auto is = [&](size_t index, std::string_view text) {
    return index < tokens.size() && tokens[index].Is(text);
  };
  const auto is_type = [&](size_t index) {
    return is(index, "date") || is(index, "timestamp") || is(index, "timestamptz");
  };
  if (is(at - 1, ".") || is(at - 1, "as")) return {};

  const size_t name = is(at, "pg_catalog") && is(at + 1, ".") ? at + 2 : at;
  for (const std::string_view function : kFunctions) {
    if (is(name, function) && is(name + 1, "(") && is(name + 2, ")")) return {name + 3 - at, instant};
  }
  for (const auto& [keyword, type] : kKeywords) {
    if (!is(at, keyword)) continue;
    const bool has_precision = is(at + 1, "(") && is(at + 3, ")");
    return {has_precision ? size_t{4} : 1,
            fmt::format("CAST({} AS {}{})", instant, type,
                        has_precision ? sql::Span(tokens[at + 1], tokens[at + 3]) : "")};
  }
  for (const auto& [word, pattern] : kWords) {
    const auto value = [&] { return fmt::format(fmt::runtime(pattern), instant); };
    if (is(at, word) && is(at + 1, ":") && is_type(at + 3)) return {1, value()};
    if (is_type(at) && is(at + 1, word)) return {2, fmt::format("CAST({} AS {})", value(), tokens[at].text)};
  }
  return {};
}

}  // namespace

std::string PinClock(std::string_view filter, const std::string& now) {
  const std::string instant = fmt::format("CAST({} AS timestamptz)", now);
  return sql::Rewrite(filter, kLexicon, [&](Tokens tokens, size_t at) { return Pin(tokens, at, instant); });
}

bool HoldsClockWord(std::string_view filter) {
  return std::ranges::any_of(sql::Tokenize(filter, kLexicon), [](const sql::Token& token) {
    return std::ranges::any_of(kWords, [&](const auto& word) { return token.Is(word.first); });
  });
}

}  // namespace sluice::postgresql
