#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "connectors/files/publish/directory.h"
#include "connectors/hive/metastore/table.h"
#include "convert/target_column.h"

namespace sluice::hive {

// What the SerDe and the properties of a table or partition say about its files.
struct FileFormat {
  enum class Kind { kText, kOrc, kParquet, kSequence, kRcText, kRcBinary };

  auto operator<=>(const FileFormat&) const = default;
  bool is_columnar() const { return kind == Kind::kOrc || kind == Kind::kParquet; }

  Kind kind = Kind::kText;
  std::string codec;  // Empty where the table names none.

  // The rest are for text.
  char delimiter = '\1';
  std::string null_marker = "\\N";
  std::string encoding = "UTF-8";
  bool escapes = false;  // With a backslash.
  bool escapes_line_breaks = false;
  int64_t header_lines = 0;
};

// `layout` is the table's own or a partition's, and `what` names it. Throws kBadJob for any other format.
FileFormat FormatOf(const Table& table, const Layout& layout, const std::string& what);

// Throws kBadJob for a table whose rows are not simply those of the files in its directories.
void RefuseUnlessPlainFiles(const Table& table);

// Throws kBadJob for a nested type.
convert::TargetColumn TargetOf(const Table& table, const Column& column);

bool IsHidden(const files::Entry& entry);

// The entries that Hive reads, if the directory is there.
std::vector<files::Entry> VisibleEntries(const files::Directory& directory);

}  // namespace sluice::hive
