#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "base/reject.h"
#include "convert/conventions.h"
#include "formats/text/text_layout.h"

// Reading the files that have a structure of their own: ORC, Parquet, SequenceFile and RCFile.
// Damage throws; the caller adds the file's name.
namespace sluice::formats {

enum class FileType { kText, kOrc, kParquet, kSequence, kRc };

// What Parquet's INT96 timestamps mean.
enum class Int96 {
  kInstant,    // As Spark reads them.
  kWallClock,  // As Impala does.
  kByWriter,   // As Hive does: instants if parquet-mr wrote the file.
};

// How to read one kind of file.
struct ReadFormat {
  FileType type = FileType::kText;
  // Of ORC and Parquet, only `columns`, `takes_every_field` and `null_marker` count.
  TextLayout layout;
  Int96 int96 = Int96::kInstant;
  // ORC and Parquet: finds each column by its name, in any letter case, and reads NULL where a file lacks it.
  // Files whose names are all like _col0 still go by `field`.
  bool match_by_name = false;
  // If given, a column that a file lacks by name is the one at its `field`, unless that has one of these
  // names. Hive reads ORC by position, so a renamed column keeps its values.
  std::vector<std::string> declared_names;
  std::vector<int> null_fields;  // Read as NULL, whatever they hold.
  // The types of an RCFile's fields, if LazyBinaryColumnarSerDe wrote it. Null for one that is nested.
  std::vector<std::shared_ptr<arrow::DataType>> binary_rc_types;
};

// Takes the stripes, row groups or records that start in [begin, end).
struct ByteRange {
  static constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

  bool Contains(int64_t offset) const { return offset >= begin && offset < end; }
  bool is_whole() const { return begin == 0 && end == kToTheEnd; }

  int64_t begin = 0;
  int64_t end = kToTheEnd;
};

struct StoredRows {
  int64_t count = 0;
  // In Sluice's types, with nested values as JSON. As in a Batch, a column comes as utf8 or binary if one of
  // its values does not fit its type.
  std::vector<std::shared_ptr<arrow::Array>> columns;
  std::vector<Reject> rejects;
};

class TableScan {
 public:
  virtual ~TableScan() = default;

  // No rows means the end. Scans of one range of a columnar file give equal counts for equal `max_rows`.
  virtual StoredRows Next(int64_t max_rows) = 0;
};

struct StoredField {
  std::string name;                       // Empty if the format has none.
  std::shared_ptr<arrow::DataType> type;  // Null if it cannot be read.
};

class TableFile {
 public:
  virtual ~TableFile() = default;

  virtual const std::vector<StoredField>& fields() const = 0;
  virtual bool has_rows() const = 0;

  // A place near `offset` at which a range may start, or the file's size.
  virtual int64_t Boundary(int64_t offset) = 0;

  // `fields` ascend. Several scans may run at once; the file must outlive them.
  virtual std::unique_ptr<TableScan> Scan(ByteRange range, const std::vector<int>& fields) = 0;
};

using FileInput = std::shared_ptr<arrow::io::RandomAccessFile>;

// Of any type but kText. `format` must outlive the file.
std::unique_ptr<TableFile> OpenTableFile(FileInput in, const ReadFormat& format,
                                         const convert::Conventions& conventions);

// Throws the exception being handled again, as an Error that names the file.
[[noreturn]] void RethrowNamingFile(std::string_view file, FileType type);

std::unique_ptr<TableFile> OpenOrc(FileInput in, const convert::Conventions& conventions);
std::unique_ptr<TableFile> OpenParquet(FileInput in, Int96 int96, const convert::Conventions& conventions);
std::unique_ptr<TableFile> OpenSequenceFile(FileInput in, const TextLayout& layout);
std::unique_ptr<TableFile> OpenRcFile(FileInput in, const ReadFormat& format);

// What a scan of so many columns reads ahead in each, so that its memory does not grow with the width.
inline int64_t ReadAheadBytes(int64_t columns) {
  return std::clamp<int64_t>((4 << 20) / std::max<int64_t>(columns, 1), 32 << 10, 1 << 20);
}

}  // namespace sluice::formats
