#include "connectors/sql/table_names.h"

#include <re2/re2.h>

#include <string_view>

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

}  // namespace

std::vector<std::string> ExpandTables(const std::vector<std::string>& elements) {
  std::vector<std::string> tables;
  for (const std::string& element : elements) {
    for (const std::string_view piece : SplitList(element)) Expand(piece, tables);
  }
  return tables;
}

}  // namespace sluice::sql
