#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "formats/columnar/dictionary.h"
#include "formats/columnar/statistics.h"
#include "formats/columnar/values.h"
#include "formats/file_encoder.h"
#include "formats/ordered_tasks.h"

namespace sluice::formats {

// Some rows of one column, encoded and compressed without regard to the rows around them.
struct Page {
  Statistics statistics;
  std::shared_ptr<arrow::Buffer> validity;  // Arrow's bitmap, or null where no row is NULL.
  std::shared_ptr<arrow::Buffer> data;
  std::shared_ptr<arrow::Buffer> secondary;  // ORC's second stream.
  int64_t uncompressed_bytes = 0;            // Parquet's.
};

struct PageInput {
  const Values& values;
  const std::vector<uint32_t>* ids = nullptr;  // The values' numbers, where the column has a dictionary.
  bool nullable = true;
};

// One column of an ORC stripe or a Parquet row group.
struct ColumnChunk {
  std::shared_ptr<SharedDictionary> dictionary;  // Null where the pages hold the values themselves.
  std::vector<Page> pages;
};

// What ORC and Parquet have in common. Rows are cut into pieces, and a task turns each piece into
// one page per column, so a table of any shape uses every core. The pages wait in memory, already
// compressed, until there are enough for a group: a stripe or a row group.
class ColumnarEncoder : public FileEncoder {
 public:
  // No page reaches over a multiple of this many rows of its group. It is ORC's index stride.
  static constexpr int64_t kStrideRows = 10'000;

  void Append(const std::any& encoded) final;
  void Finish() final;

 protected:
  // Completes a page that has its statistics and validity. Runs on the pool and may outlive the encoder.
  using PageEncoder = std::function<void(const PageInput& input, Page& page)>;

  ColumnarEncoder(std::shared_ptr<arrow::Schema> schema, const EncoderResources& resources,
                  PageEncoder encode_page);

  // What Encode returns for these rows, less the rejected ones.
  static std::any Keep(const std::shared_ptr<arrow::RecordBatch>& rows, std::span<const Reject> rejects);

  const arrow::Schema& schema() const { return *schema_; }

  virtual bool AllowsDictionary(const arrow::DataType& type) const = 0;
  virtual void WriteGroup(const std::vector<ColumnChunk>& columns, int64_t rows) = 0;
  virtual void WriteTail() = 0;

 private:
  struct EncodedPiece {
    std::vector<Page> pages;
    int64_t memory_bytes = 0;
  };

  static EncodedPiece EncodePiece(const arrow::Schema& schema, std::span<const Slice> slices, int64_t rows,
                                  std::span<const std::shared_ptr<SharedDictionary>> dictionaries,
                                  const PageEncoder& encode_page);

  void AppendSlice(Slice slice);
  void SubmitPiece();
  void StartGroup();
  void Collect(EncodedPiece piece);
  void EndGroup();

  std::shared_ptr<arrow::Schema> schema_;
  PageEncoder encode_page_;
  int64_t max_piece_bytes_;
  int64_t max_group_bytes_;

  std::vector<Slice> piece_;
  int64_t piece_rows_ = 0;
  int64_t piece_bytes_ = 0;

  std::vector<ColumnChunk> group_;
  int64_t group_rows_ = 0;
  int64_t group_bytes_ = 0;
  int64_t group_input_bytes_ = 0;

  OrderedTasks<EncodedPiece> tasks_;
};

}  // namespace sluice::formats
