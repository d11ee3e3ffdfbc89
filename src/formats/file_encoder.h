#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <any>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/reject.h"
#include "convert/conventions.h"

namespace sluice {
class ThreadPool;
}

namespace sluice::formats {

// Turns batches into one file. Its steps are those of a Writer (contract/sink.h).
class FileEncoder {
 public:
  virtual ~FileEncoder() = default;

  // Thread-safe, on the CPU pool. Rows that the format cannot hold are added to `rejects` and left out.
  virtual std::any Encode(const std::shared_ptr<arrow::RecordBatch>& rows,
                          std::vector<Reject>& rejects) const = 0;
  // From one thread that is not the pool's, in order, with what Encode returned.
  virtual void Append(const std::any& encoded) = 0;
  // Writes the file's end. The caller closes the stream.
  virtual void Finish() = 0;
};

struct EncoderResources {
  std::shared_ptr<arrow::io::OutputStream> out;  // New, and written only from Append and Finish.
  ThreadPool* cpu = nullptr;
  int64_t memory_bytes = 0;  // What this one file may buffer.
};

// A format with its settings checked, ready to write any number of files.
class FileFormat {
 public:
  virtual ~FileFormat() = default;

  // What DataX's hdfswriter adds to a file's name: ".gz", ".snappy.parquet", or nothing.
  virtual std::string extension() const = 0;
  // Text takes any column. ORC and Parquet throw kBadJob for one that is not of a Hive type.
  virtual std::unique_ptr<FileEncoder> NewFile(const std::shared_ptr<arrow::Schema>& schema,
                                               EncoderResources resources) const = 0;
};

// In each of these, `codec` is the job's `compress` in any letter case; empty is the format's default.

struct TextSettings {
  enum class Style { kPlain, kCsv, kSql };
  // What kPlain does with a value that holds a delimiter or a line break.
  enum class OnDelimiter { kDirty, kEscape, kSpace };

  Style style = Style::kPlain;
  std::string codec;
  std::string encoding = "UTF-8";
  std::string field_delimiter = ",";
  std::string line_delimiter = "\n";
  std::string null_marker;
  bool marker_is_reserved = false;  // In kPlain, a value that would read back as NULL is dirty.
  std::vector<std::string> header;
  OnDelimiter on_delimiter = OnDelimiter::kDirty;
  std::optional<OnDelimiter> on_line_break;  // Where it differs.
  std::string delimiter_advice =
      R"(set the writer's onDelimiter to "escape" or "space", or write csv, orc or parquet)";

  char quote = '"';  // kCsv, as are the next four.
  bool use_quotes = true;
  bool force_quotes = false;
  bool backslash_escapes = false;
  char comment = '#';

  std::string sql_table;  // kSql, as are the next two.
  std::string sql_quote;
  int64_t sql_commit_rows = 2000;

  // How columns that are not yet text become text.
  convert::Conventions conventions;
  std::string date_pattern;
  bool base64 = false;
};

struct OrcSettings {
  std::string codec;
};

struct ParquetSettings {
  std::string codec;
  bool wall_clock_timestamps = false;  // DataX's parquetUtcTimestamp; false stores the instant.
  convert::Conventions conventions;
};

// These throw kBadJob for a codec or encoding that cannot be written.
std::unique_ptr<FileFormat> MakeTextFormat(const TextSettings& settings);
std::unique_ptr<FileFormat> MakeOrcFormat(const OrcSettings& settings);
std::unique_ptr<FileFormat> MakeParquetFormat(const ParquetSettings& settings);

}  // namespace sluice::formats
