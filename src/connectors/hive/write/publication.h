#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/files/publish/catalog.h"
#include "connectors/files/publish/directory.h"
#include "connectors/hive/metastore/client.h"
#include "connectors/hive/write/column_summary.h"

namespace sluice::hive {

// What a load does to one partition, or to a table without partitions.
struct Change {
  Location location;
  bool replaces = false;
  std::optional<int64_t> rows;  // Added. This and the next only where statistics are asked for.
  std::vector<ColumnSummary> columns;
};

// By partition name, which for the table itself is empty.
using Changes = std::map<std::string, Change>;

// Keeps the metastore in step with a swap of files. Statistics are removed before any file moves and
// written after the commit point, so a kill can leave them missing but never wrong.
class Publication final : public files::Catalog {
 public:
  // `schema` is that of files which have all the table's columns. It is null where the job lays them out.
  Publication(std::shared_ptr<Metastore> metastore, Table table, storage::Storage& storage,
              std::shared_ptr<arrow::Schema> schema);

  void Plan(Changes changes) { changes_ = std::move(changes); }
  int64_t new_partitions() const { return std::ssize(new_); }

  std::string Begin() override;
  void Register() override;
  void Undo(const std::string& note) override;
  void End() override;

 private:
  std::vector<std::string> Names() const;
  Table CurrentTable() const;
  void CheckLocation(const Partition& partition) const;
  void CountOldRows(const Properties& properties, Change& change) const;
  void ClearStatistics(Table table, const std::vector<std::string>& partitions,
                       const std::function<bool(Partition&)>& inspect) const;
  bool WriteStatistics(const Change& change, Properties& properties) const;

  const std::shared_ptr<Metastore> metastore_;
  const Table table_;
  storage::Storage& storage_;
  const std::shared_ptr<arrow::Schema> schema_;
  Changes changes_;
  std::vector<std::string> new_;
};

}  // namespace sluice::hive
