#include "connectors/sql/table_names.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "connectors/sql/tokens.h"

namespace sluice::sql {
namespace {

void Expand(std::string_view piece, std::vector<std::string>& tables) {
  static constexpr LazyRE2 kRange{R"(((?:\w+\.)?\w+)\[(\d{1,18})-(\d{1,18})\](.*))"};
  std::string stem;
  std::string low;
  std::string high;
  std::string tail;
  if (!piece.contains('[') || !RE2::FullMatch(piece, *kRange, &stem, &low, &high, &tail)) {
    tables.emplace_back(piece);
    return;
  }
  if (*ParseInteger(low) > *ParseInteger(high)) std::swap(low, high);
  const size_t width = low.starts_with('0') ? low.size() : 1;
  const int64_t last = *ParseInteger(high);
  for (int64_t number = *ParseInteger(low); number <= last; ++number) {
    if (tables.size() >= kMaxTables) {
      Throw(ErrorKind::kBadJob, "{} makes more than {} tables, which is the limit", Excerpt(piece),
            kMaxTables);
    }
    tables.push_back(fmt::format("{}{:0{}}{}", stem, number, width, tail));
  }
}

// The quote that closes `text`'s first character, or 0.
char ClosingQuote(std::string_view text) {
  if (text.starts_with('[')) return ']';
  return text.find_first_of("`\"'") == 0 ? text[0] : '\0';
}

}  // namespace

std::vector<std::string> ExpandTables(const std::vector<std::string>& elements) {
  std::vector<std::string> tables;
  for (const std::string& element : elements) {
    for (const std::string_view piece : SplitList(element)) Expand(piece, tables);
  }
  return tables;
}

std::string Unquote(std::string_view name) {
  name = Trim(name);
  const char quote = ClosingQuote(name);
  if (quote == '\0' || name.size() < 2 || !name.ends_with(quote)) return std::string(name);
  return ReplaceAll(name.substr(1, name.size() - 2), std::string(2, quote), std::string(1, quote));
}

std::vector<std::string> NameParts(std::string_view name) {
  std::vector<std::string> parts;
  while (true) {
    name = Trim(name);
    size_t after_quotes = 0;
    if (const char quote = ClosingQuote(name)) {
      do {
        after_quotes = std::min(name.find(quote, after_quotes + 1), name.size() - 1) + 1;
      } while (after_quotes < name.size() && name[after_quotes] == quote);
    }
    const size_t dot = name.find('.', after_quotes);
    parts.push_back(Unquote(name.substr(0, dot)));
    if (dot == name.npos) return parts;
    name.remove_prefix(dot + 1);
  }
}

}  // namespace sluice::sql
