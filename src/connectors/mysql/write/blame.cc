#include "connectors/mysql/write/blame.h"

#include <re2/re2.h>

#include <algorithm>

namespace sluice::mysql {

std::string Blame::Column(const sql::ServerError& error, const write::Payload& payload, int row) {
  // MariaDB calls the check on one column table.column.
  static constexpr LazyRE2 kColumn{R"((?:FOREIGN KEY \(`|^CONSTRAINT `[^`]*\.)([^`]*)`)"};
  static constexpr LazyRE2 kCheck{R"(^(?:Check constraint '|CONSTRAINT `)([^'`]*))"};
  static constexpr LazyRE2 kCharset{R"(^Conversion from collation \w+ into ([a-z0-9]+)_)"};
  std::string found;
  if (RE2::PartialMatch(error.what(), *kColumn, &found)) return found;
  if (RE2::PartialMatch(error.what(), *kCheck, &found)) return OfCheck(found);
  if (RE2::PartialMatch(error.what(), *kCharset, &found)) return OfCharset(found, payload, row);
  return "";
}

// The first column in the check's expression.
std::string Blame::OfCheck(std::string_view name) {
  if (!insertion_.table.ordinary) return "";
  if (!definition_) definition_ = connection_.Query("SHOW CREATE TABLE " + insertion_.table.name).at(0).at(1);
  const std::string start = fmt::format("CONSTRAINT `{}` CHECK ", name);
  const size_t at = definition_->find(start);
  return at == std::string::npos
             ? ""
             : insertion_.FirstColumnIn(std::string_view(*definition_).substr(at + start.size()));
}

// The one column of that character set whose value is not plain ASCII.
std::string Blame::OfCharset(std::string_view charset, const write::Payload& payload, int row) const {
  std::vector<std::string> suspects;
  for (size_t i = 0; i < payload.cells.size(); ++i) {
    const write::Cells& cells = payload.cells[i];
    if (insertion_.columns[i].detail != charset || !cells.holds_bytes() || cells.IsNull(payload.kept[row]))
      continue;
    if (std::ranges::any_of(cells.Bytes(payload.kept[row]),
                            [](unsigned char byte) { return byte >= 0x80; })) {
      suspects.push_back(insertion_.columns[i].name);
    }
  }
  return suspects.size() == 1 ? suspects[0] : "";
}

}  // namespace sluice::mysql
