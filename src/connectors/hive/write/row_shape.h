#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/reject.h"
#include "connectors/hive/metastore/table.h"
#include "convert/convert.h"

namespace sluice::hive {

// The rows of one batch by partition.
struct Grouping {
  static constexpr int32_t kRejected = -1;

  std::vector<std::string> names;
  std::vector<int32_t> groups;  // For each row, a position in `names`.
};

// How a job's rows become those of the table's files, and which partition each belongs to. Thread-safe.
class RowShape {
 public:
  using Constants = std::vector<std::pair<std::string, std::string>>;

  // `columns` is the job's list, which may be empty, and `constants` are its static partition values.
  // Throws kBadJob where they do not suit the table.
  RowShape(const Table& table, const std::vector<std::string>& columns, const Constants& constants,
           std::string null_partition, const convert::Conventions& conventions);

  const std::vector<convert::TargetColumn>& job_columns() const { return job_columns_; }
  const std::shared_ptr<arrow::Schema>& file_schema() const { return file_schema_; }

  bool is_dynamic() const;
  std::string StaticName() const;

  std::shared_ptr<arrow::RecordBatch> FileRows(const arrow::RecordBatch& rows) const;
  Grouping Group(const arrow::RecordBatch& rows, std::vector<Reject>& rejects) const;

  // The position among the job's columns of one of the file's.
  int JobColumn(int file_column) const { return file_column < 0 ? file_column : sources_[file_column]; }

 private:
  struct Key {
    std::string name;
    int source = -1;  // Among the job's columns, unless it is constant.
    std::string constant;
  };

  void ReadConstants(const Table& table, const Constants& constants, const convert::Conventions& conventions);

  std::vector<convert::TargetColumn> job_columns_;
  std::shared_ptr<arrow::Schema> file_schema_;
  std::vector<int> sources_;  // For each of the file's columns; -1 leaves it NULL.
  std::vector<Key> keys_;
  const std::string null_partition_;
  const convert::ColumnConverter to_text_;
};

}  // namespace sluice::hive
