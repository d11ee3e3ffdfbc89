#include "formats/columnar/columnar_encoder.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

namespace sluice::formats {
namespace {

// Some readers decode a whole group at once, so one that compresses very well must end too.
constexpr int64_t kMaxGroupInputBytes = 512 << 20;

// What an array or a buffer costs beside its contents.
constexpr int64_t kObjectBytes = 256;

int64_t InputBytes(const arrow::RecordBatch& batch, int64_t offset, int64_t length) {
  int64_t bytes = 0;
  for (const auto& column : batch.column_data()) {
    if (HoldsBytes(column->type->id())) {
      const auto* offsets = column->GetValues<int32_t>(1) + offset;
      bytes += offsets[length] - offsets[0] + length * sizeof(int32_t);
    } else {
      bytes += length * std::max(column->type->byte_width(), 1);
    }
  }
  return bytes;
}

int64_t MemoryBytes(const Page& page) {
  int64_t bytes = sizeof(Page) + page.statistics.text_min.size() + page.statistics.text_max.size();
  for (const auto* buffer : {page.validity.get(), page.data.get(), page.secondary.get()}) {
    if (buffer != nullptr) bytes += kObjectBytes + buffer->size();
  }
  return bytes;
}

bool MostlyRepeats(const Values& values) {
  Dictionary dictionary(values.type());
  dictionary.Add(values);
  return dictionary.entries().size() * 2 < values.size();
}

}  // namespace

ColumnarEncoder::ColumnarEncoder(std::shared_ptr<arrow::Schema> schema, const EncoderResources& resources,
                                 PageEncoder encode_page)
    : schema_(std::move(schema)),
      encode_page_(std::move(encode_page)),
      max_piece_bytes_(std::clamp<int64_t>(resources.memory_bytes / 16, 16 << 10, 4 << 20)),
      max_group_bytes_(std::min<int64_t>(resources.memory_bytes / 2, 128 << 20)),
      tasks_(*resources.cpu, resources.memory_bytes / 4,
             [this](EncodedPiece piece) { Collect(std::move(piece)); }) {}

std::any ColumnarEncoder::Keep(const std::shared_ptr<arrow::RecordBatch>& rows,
                               std::span<const Reject> rejects) {
  return SlicesWithout(rows, rejects);
}

void ColumnarEncoder::Append(const std::any& encoded) {
  for (const Slice& slice : std::any_cast<const std::vector<Slice>&>(encoded)) AppendSlice(slice);
}

void ColumnarEncoder::Finish() {
  if (piece_rows_ > 0) SubmitPiece();
  if (group_rows_ > 0) EndGroup();
  WriteTail();
}

void ColumnarEncoder::AppendSlice(Slice slice) {
  while (slice.length > 0) {
    int64_t rows = std::min(slice.length, kStrideRows - (group_rows_ + piece_rows_) % kStrideRows);
    while (rows > 1 && InputBytes(*slice.batch, slice.offset, rows) > max_piece_bytes_) rows = (rows + 1) / 2;
    if (piece_.empty() || piece_.back().batch != slice.batch) {
      piece_bytes_ += kObjectBytes * slice.batch->num_columns();
    }
    piece_.push_back({slice.batch, slice.offset, rows});
    piece_rows_ += rows;
    piece_bytes_ += InputBytes(*slice.batch, slice.offset, rows);
    slice.offset += rows;
    slice.length -= rows;

    if (piece_bytes_ < max_piece_bytes_ && (group_rows_ + piece_rows_) % kStrideRows != 0) continue;
    SubmitPiece();
    if (group_bytes_ >= max_group_bytes_ || group_input_bytes_ >= kMaxGroupInputBytes) EndGroup();
  }
}

void ColumnarEncoder::SubmitPiece() {
  if (group_rows_ == 0) StartGroup();
  group_rows_ += piece_rows_;
  group_input_bytes_ += piece_bytes_;
  std::vector<std::shared_ptr<SharedDictionary>> dictionaries;
  dictionaries.reserve(group_.size());
  for (const ColumnChunk& column : group_) dictionaries.push_back(column.dictionary);
  tasks_.Submit(std::exchange(piece_bytes_, 0),
                [schema = schema_, slices = std::exchange(piece_, {}), rows = std::exchange(piece_rows_, 0),
                 dictionaries = std::move(dictionaries), encode_page = encode_page_] {
                  return EncodePiece(*schema, slices, rows, dictionaries, encode_page);
                });
}

// The first piece decides for its group. Where it misleads, the dictionary's growth ends the group early.
void ColumnarEncoder::StartGroup() {
  group_.resize(schema_->num_fields());
  for (int column = 0; column < schema_->num_fields(); ++column) {
    const arrow::DataType& type = *schema_->field(column)->type();
    if (AllowsDictionary(type) && MostlyRepeats(GatherValues(piece_, column))) {
      group_[column].dictionary = std::make_shared<SharedDictionary>(type);
    }
  }
}

ColumnarEncoder::EncodedPiece ColumnarEncoder::EncodePiece(
    const arrow::Schema& schema, std::span<const Slice> slices, int64_t rows,
    std::span<const std::shared_ptr<SharedDictionary>> dictionaries, const PageEncoder& encode_page) {
  EncodedPiece piece{.pages = std::vector<Page>(dictionaries.size())};
  for (int column = 0; column < std::ssize(dictionaries); ++column) {
    Page& page = piece.pages[column];
    const Values values = GatherValues(slices, column);
    if (values.size() < rows) page.validity = GatherValidity(slices, column, rows);
    const bool nullable = schema.field(column)->nullable();
    if (dictionaries[column]) {
      Dictionary local(values.type());
      std::vector<uint32_t> ids = local.Add(values);
      int64_t growth = 0;
      const std::vector<uint32_t> shared_ids = dictionaries[column]->Add(local.entries(), growth);
      for (uint32_t& id : ids) id = shared_ids[id];
      piece.memory_bytes += 2 * growth;  // It is copied once more when it is written.
      page.statistics = Statistics::Of(values, local.entries(), rows);
      encode_page({values, &ids, nullable}, page);
    } else {
      page.statistics = Statistics::Of(values, values, rows);
      encode_page({values, nullptr, nullable}, page);
    }
    piece.memory_bytes += MemoryBytes(page);
  }
  return piece;
}

void ColumnarEncoder::Collect(EncodedPiece piece) {
  for (size_t column = 0; column < group_.size(); ++column) {
    group_[column].pages.push_back(std::move(piece.pages[column]));
  }
  group_bytes_ += piece.memory_bytes;
}

void ColumnarEncoder::EndGroup() {
  tasks_.Drain();
  WriteGroup(group_, group_rows_);
  group_.clear();
  group_rows_ = group_bytes_ = group_input_bytes_ = 0;
}

}  // namespace sluice::formats
