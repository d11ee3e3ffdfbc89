#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "connectors/files/publish/directory.h"
#include "connectors/files/read/file_source.h"
#include "connectors/hive/file_format.h"
#include "connectors/hive/read/partition_filter.h"

namespace sluice::hive {

// Turns some columns and partitions of a table into the files, formats and types of a file source.
class TableFiles {
 public:
  struct Settings {
    formats::Int96 int96 = formats::Int96::kInstant;
    bool pads_short_lines = false;
  };

  // No `columns` means all, with the partition keys last.
  TableFiles(const Table& table, std::vector<std::string> columns, Settings settings);

  // Lists the directory of the table or of one partition, which `what` names.
  void Add(storage::Storage& storage, const Layout& layout, const KeyValues& values, const std::string& what);

  // All but `open_storage`.
  files::FileSourceSpec Finish();

 private:
  int FormatIndex(const FileFormat& format, const Layout& layout, formats::ReadCodec codec,
                  const std::string& what);
  formats::ReadFormat MakeFormat(const FileFormat& format, const Layout& layout,
                                 const std::string& what) const;

  const Table& table_;
  const Settings settings_;
  std::vector<Column> columns_;
  std::vector<files::SourceFile> files_;
  std::map<std::tuple<FileFormat, std::vector<Column>, formats::ReadCodec>, int> indexes_;
  files::FileSourceSpec spec_;
};

}  // namespace sluice::hive
