#include "connectors/hive/metastore/table.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/escapes.h"
#include "base/text.h"

namespace sluice::hive {
namespace {

// Field ids, from hive_metastore.thrift.
namespace descriptor {
constexpr int16_t kColumns = 1, kLocation = 2, kInputFormat = 3, kSerde = 7, kBucketColumns = 8,
                  kStoredAsDirectories = 12;
}
namespace table {
constexpr int16_t kName = 1, kDatabase = 2, kDescriptor = 7, kKeys = 8, kProperties = 9, kType = 12,
                  kCatalog = 17;
}
namespace partition {
constexpr int16_t kValues = 1, kDatabase = 2, kTable = 3, kDescriptor = 6, kProperties = 7, kCatalog = 9;
}

std::vector<Column> ReadColumns(const Value& list) {
  std::vector<Column> columns;
  columns.reserve(list.items.size());
  for (const Value& column : list.items) columns.push_back({column[1].text, column[2].text});
  return columns;
}

Layout ReadLayout(const Value& raw) {
  using namespace descriptor;
  return {.columns = ReadColumns(raw[kColumns]),
          .location = Location::Parse(raw[kLocation].text),
          .input_format = raw[kInputFormat].text,
          .serde = raw[kSerde][2].text,
          .serde_properties = raw[kSerde][3].AsProperties(),
          .bucketed = !raw[kBucketColumns].items.empty() || raw[kStoredAsDirectories].number != 0};
}

void AppendEscaped(std::string_view text, std::string& out) {
  constexpr std::string_view kSpecial = "\"#%'*/:=?\\{[]^\x7f";
  for (const char byte : text) {
    if (static_cast<unsigned char>(byte) < ' ' || kSpecial.contains(byte)) {
      out += fmt::format("%{:02X}", static_cast<int>(byte));
    } else {
      out += byte;
    }
  }
}

}  // namespace

Location Location::Parse(std::string_view url) {
  size_t start = std::min(url.find('/'), url.size());
  if (url.substr(start).starts_with("//")) start = std::min(url.find('/', start + 2), url.size());
  Location location{.file_system = std::string(url.substr(0, start)),
                    .path = std::filesystem::path(url.substr(start)).lexically_normal()};
  if (location.file_system.ends_with("//")) location.file_system.resize(start - 2);
  if (location.path.size() > 1 && location.path.ends_with('/')) location.path.pop_back();
  return location;
}

Table Table::FromThrift(Value raw) {
  using namespace table;
  return {.database = raw[kDatabase].text,
          .name = raw[kName].text,
          .is_view = raw[kType].text.ends_with("VIEW"),
          .layout = ReadLayout(raw[kDescriptor]),
          .keys = ReadColumns(raw[kKeys]),
          .properties = raw[kProperties].AsProperties(),
          .raw = std::move(raw)};
}

Value Table::ToThrift() const {
  Value value = raw;
  value.Set(table::kProperties, Map(properties));
  return value;
}

Partition Partition::FromThrift(const Table& table, Value raw) {
  using namespace partition;
  std::string name;
  const std::vector<Value>& values = raw[kValues].items;
  for (size_t i = 0; i < std::min(values.size(), table.keys.size()); ++i) {
    AppendLevel(table.keys[i].name, values[i].text, name);
  }
  return {.name = std::move(name),
          .layout = ReadLayout(raw[kDescriptor]),
          .properties = raw[kProperties].AsProperties(),
          .raw = std::move(raw)};
}

Partition Partition::New(const Table& table, const std::string& name, const Location& location) {
  using namespace partition;
  Value layout = table.raw[table::kDescriptor];
  layout.Set(descriptor::kLocation, String(location.Url()));
  Value raw = Struct({{kValues, Strings(PartitionValues(name))},
                      {kDatabase, String(table.database)},
                      {kTable, String(table.name)},
                      {kDescriptor, std::move(layout)}});
  if (const Value& catalog = table.raw[table::kCatalog]; !catalog.text.empty()) raw.Set(kCatalog, catalog);
  return FromThrift(table, std::move(raw));
}

Value Partition::ToThrift() const {
  Value value = raw;
  value.Set(partition::kProperties, Map(properties));
  return value;
}

void Partition::TakeColumnsOf(const Table& table) {
  Value changed = raw[partition::kDescriptor];
  changed.Set(descriptor::kColumns, table.raw[table::kDescriptor][descriptor::kColumns]);
  raw.Set(partition::kDescriptor, std::move(changed));
  layout.columns = table.layout.columns;
}

std::string PropertyOf(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found == properties.end() ? "" : found->second;
}

int FindColumn(const std::vector<Column>& columns, std::string_view name) {
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (EqualsIgnoreCase(columns[i].name, name)) return i;
  }
  return -1;
}

std::string ColumnNames(const std::vector<Column>& columns) {
  std::string names;
  for (const Column& column : columns) names += (names.empty() ? "" : ", ") + column.name;
  return names.empty() ? "none" : names;
}

void AppendLevel(std::string_view key, std::string_view value, std::string& name) {
  if (!name.empty()) name += '/';
  AppendEscaped(ToLower(key), name);
  name += '=';
  AppendEscaped(value, name);
}

std::vector<std::string> PartitionValues(std::string_view name) {
  std::vector<std::string> values;
  if (name.empty()) return values;
  for (const auto level : SplitAt(name, '/'))
    values.push_back(PercentDecode(level.substr(level.find('=') + 1)));
  return values;
}

}  // namespace sluice::hive
