#include "connectors/mysql/write/duplicates.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace sluice::mysql {
namespace {

// Servers cut an entry at 64 characters, and put these in place of what they cannot print.
constexpr size_t kMaxEntry = 60;
constexpr std::string_view kStandIns = "?\\";

using Entries = std::vector<std::optional<std::string>>;  // For each row; nothing where a part is NULL.

// As the server prints it, or nothing if that is not known.
std::optional<std::string> Print(const write::Column& column, const write::Cells& cells, int64_t row) {
  const std::string& type = column.base_type;
  if (type == "char" || type == "varchar") {
    const std::string_view text = cells.Bytes(row);
    return text.ends_with(' ') || text.contains('\0') ? std::nullopt : std::optional<std::string>(text);
  }
  const bool in_seconds = type == "datetime" && column.arguments.empty();
  const bool is_number =
      (type.ends_with("int") && type != "point" && type != "multipoint") || type == "decimal";
  if (!(in_seconds || type == "date" || is_number) || column.type_name.contains("zerofill"))
    return std::nullopt;
  char buffer[write::Cells::kMaxText];
  return std::string(buffer, cells.WriteText(row, buffer));
}

// Nothing unless two rows have the same entry only where they have the same key.
std::optional<Entries> PrintKey(const write::Insertion& insertion, const write::Constraint& key,
                                const write::Payload& payload, write::Range rows) {
  if (key.on_prefixes) return std::nullopt;
  Entries entries(rows.size(), std::string());
  for (const std::string& name : key.columns) {
    const int column = insertion.Find(name);
    if (column < 0) return std::nullopt;
    for (int i = 0; i < rows.size(); ++i) {
      const int row = payload.kept[rows.begin + i];
      if (payload.cells[column].IsNull(row)) entries[i].reset();
      if (!entries[i]) continue;
      const auto part = Print(insertion.columns[column], payload.cells[column], row);
      if (!part) return std::nullopt;
      if (&name != key.columns.data()) entries[i]->push_back('\0');
      entries[i]->append(*part);
    }
  }
  if (key.columns.size() == 1) return entries;

  // The server joins the parts with '-', so ('a-b', 'c') and ('a', 'b-c') look alike.
  std::unordered_map<std::string, std::string> keys;
  for (auto& entry : entries) {
    if (!entry) continue;
    const std::string parts = *entry;
    std::ranges::replace(*entry, '\0', '-');
    if (keys.try_emplace(*entry, parts).first->second != parts) return std::nullopt;
  }
  return entries;
}

}  // namespace

// Once a row is refused for a key, so is every later row with that key. The last message therefore
// belongs to the last row that has its entry, and so on backwards.
std::optional<std::vector<int>> FindDuplicates(const write::Insertion& insertion,
                                               const write::Payload& payload, write::Range rows,
                                               const std::vector<std::string>& messages) {
  constexpr std::string_view kStart = "Duplicate entry '";
  constexpr std::string_view kMiddle = "' for key '";
  std::map<const write::Constraint*, std::optional<Entries>> printed;
  std::vector<int> found(messages.size());
  int row = rows.size();
  for (size_t i = messages.size(); i-- > 0;) {
    const std::string_view message = messages[i];
    const size_t middle = message.rfind(kMiddle);
    if (!message.starts_with(kStart) || middle == message.npos) return std::nullopt;
    const std::string_view entry = message.substr(kStart.size(), middle - kStart.size());
    if (entry.size() > kMaxEntry || entry.find_first_of(kStandIns) != entry.npos) return std::nullopt;

    std::string_view name = message.substr(middle + kMiddle.size());
    name = name.substr(0, name.size() - 1).substr(name.rfind('.') + 1);  // MySQL 8 puts the table first.
    const auto key = std::ranges::find(insertion.table.constraints, name, &write::Constraint::name);
    if (key == insertion.table.constraints.end()) return std::nullopt;
    const auto [known, is_new] = printed.try_emplace(&*key);
    if (is_new) known->second = PrintKey(insertion, *key, payload, rows);
    if (!known->second) return std::nullopt;

    do {
      if (--row < 0) return std::nullopt;
    } while ((*known->second)[row] != entry);
    found[i] = rows.begin + row;
  }
  return found;
}

}  // namespace sluice::mysql
