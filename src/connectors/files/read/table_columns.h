#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/files/read/format_files.h"

namespace sluice::files {

// Some rows of one file, with a column for each of the job's. One that the file does not give is null.
struct TablePiece {
  const SourceFile* file = nullptr;
  std::string name;
  int64_t first_row = 0;
  formats::StoredRows rows;
};

// From the fields of ORC, Parquet, SequenceFile and RCFile to the job's columns. Thread-safe once planned.
class TableColumns {
 public:
  TableColumns(formats::ReadFormat format, bool keeps_types, const convert::Conventions& conventions);

  const formats::ReadFormat& format() const { return format_; }
  // For turning stored values into text: the job's zone, but not its date formats.
  const convert::Conventions& iso_conventions() const { return iso_conventions_; }

  // `fields` are the first file's, and empty without one.
  std::shared_ptr<arrow::Schema> Plan(const std::string& file,
                                      const std::vector<formats::StoredField>& fields);

  // For each column, the field that holds it. Throws where this file's differ so from the first file's
  // that the values could be the wrong ones.
  std::vector<std::optional<int>> Match(const std::vector<formats::StoredField>& fields) const;

  // The pieces' columns have equal types.
  Batch Decode(std::vector<TablePiece> pieces) const;

 private:
  using ArrayPtr = std::shared_ptr<arrow::Array>;

  bool is_text() const {
    return format_.type == formats::FileType::kSequence || format_.type == formats::FileType::kRc;
  }
  void CheckSameField(int index, const std::vector<formats::StoredField>& fields) const;
  bool Keeps(int column, const arrow::DataType& stored) const;
  ArrayPtr Convert(int column, const ArrayPtr& stored, std::vector<Reject>& rejects) const;
  ArrayPtr ApplyNullMarker(int column, const ArrayPtr& text) const;

  formats::ReadFormat format_;
  const bool keeps_types_;
  const convert::Conventions conventions_;
  const convert::Conventions iso_conventions_;
  const convert::ColumnConverter to_text_;
  std::optional<formats::TextDecoder> decoder_;
  std::string first_file_;
  std::vector<formats::StoredField> first_fields_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<bool> keeps_timestamps_;
  mutable std::atomic_flag warned_of_name_;
  mutable std::atomic_flag warned_of_marker_;
};

}  // namespace sluice::files
