#pragma once

#include <arrow/filesystem/type_fwd.h>

#include <any>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "connectors/files/publish/staging.h"
#include "connectors/hive/write/column_summary.h"
#include "connectors/hive/write/places.h"
#include "connectors/hive/write/row_shape.h"
#include "contract/sink.h"

namespace sluice::hive {

// What the writers of one load share. All of it outlives them.
struct WriterSetup {
  const RowShape& shape;
  Places& places;
  arrow::fs::FileSystem& files;
  const files::Staging& staging;
  const Context& context;
  int64_t memory_bytes = 0;  // Of one writer.
  bool analyze = false;
};

// A complete file in the staging directory. A receipt is a list of these.
struct FileRecord {
  std::string partition;
  std::string name;
  int64_t rows = 0;
  std::vector<ColumnSummary> columns;
};

// Leaves out the files without rows.
Receipt ToReceipt(const std::vector<FileRecord>& records);
std::vector<FileRecord> FromReceipt(const Receipt& receipt);

// One file that is being written for one partition.
class StagedFile {
 public:
  StagedFile(const WriterSetup& setup, const Place& place, int64_t memory_bytes);

  // Thread-safe. Takes rows of the file's schema; the rejects name the job's columns.
  Encoded Encode(std::shared_ptr<arrow::RecordBatch> rows) const;
  void Append(const Encoded& encoded);
  // Writes the file's end, and frees its memory.
  void Finish();
  FileRecord Close();

 private:
  const WriterSetup& setup_;
  FileRecord record_;
  std::shared_ptr<arrow::io::OutputStream> out_;
  std::unique_ptr<formats::FileEncoder> encoder_;
};

// For a table without partitions, or one static partition.
std::unique_ptr<Writer> MakeStaticWriter(const WriterSetup& setup);
// For rows that name their own partitions. Memory and open files do not grow with their number.
std::unique_ptr<Writer> MakeDynamicWriter(const WriterSetup& setup);

}  // namespace sluice::hive
