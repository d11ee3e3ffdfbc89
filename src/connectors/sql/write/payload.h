#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

#include "base/column_builder.h"
#include "convert/convert.h"

namespace sluice::sql::write {

// One column's values, for encoders that go row by row. The array must outlive it.
class Cells {
 public:
  // Enough for WriteText.
  static constexpr int kMaxText = 192;

  explicit Cells(const arrow::Array& column);

  arrow::Type::type type() const { return type_; }
  bool holds_bytes() const { return type_ == arrow::Type::STRING || type_ == arrow::Type::BINARY; }

  bool IsNull(int64_t row) const { return all_null_ || (validity_ != nullptr && !Bit(validity_, row)); }
  bool Bool(int64_t row) const { return Bit(values_, row); }
  template <typename T>
  T Get(int64_t row) const {
    T value;
    std::memcpy(&value, values_ + (offset_ + row) * sizeof(T), sizeof(T));
    return value;
  }
  // Of utf8 or binary: one value, or the values from `first` to `last` as they lie in the array.
  std::string_view Bytes(int64_t row) const { return Bytes(row, row); }
  std::string_view Bytes(int64_t first, int64_t last) const {
    return {bytes_ + Get<int32_t>(first), bytes_ + Get<int32_t>(last + 1)};
  }

  // Of boolean, or a signed integer of any width.
  int64_t Integer(int64_t row) const;
  // Of any type but utf8 and binary, as SQL writes it between quotes. An instant is in UTC, and does
  // not say so. Returns the end.
  char* WriteText(int64_t row, char* out) const;

 private:
  bool Bit(const uint8_t* bits, int64_t row) const {
    return ((bits[(offset_ + row) / 8] >> ((offset_ + row) % 8)) & 1) != 0;
  }

  arrow::Type::type type_;
  bool all_null_;
  int scale_ = 0;
  int64_t offset_;
  const uint8_t* validity_ = nullptr;
  const uint8_t* values_ = nullptr;
  const char* bytes_ = nullptr;
};

// Consecutive rows of a payload, by their positions in Payload::kept.
struct Range {
  int size() const { return end - begin; }

  int begin = 0;
  int end = 0;
};

// A batch, encoded for one table, without the rows that are known to be dirty.
struct Payload {
  explicit Payload(std::shared_ptr<arrow::RecordBatch> batch);

  // Calls `encode(int64_t row, ByteBuffer& out)` for each row that `findings` does not reject. A row
  // is left out if `encode` adds a reject.
  template <typename Encode>
  void EncodeRows(const convert::Findings& findings, Encode encode) {
    const std::vector<bool> rejected = RejectedRows(findings);
    for (int row = 0; row < std::ssize(rejected); ++row) {
      if (rejected[row]) continue;
      const size_t rejects = findings.rejects.size();
      encode(row, bytes);
      if (findings.rejects.size() > rejects) [[unlikely]] {
        bytes.Advance(starts.back() - bytes.size());
        continue;
      }
      kept.push_back(row);
      starts.push_back(bytes.size());
    }
  }

  // Of the rows that it has, keeps those whose flag, by position in `kept`, is `wanted`.
  void Keep(const std::vector<bool>& flags, bool wanted);

  Range all() const { return {0, static_cast<int>(kept.size())}; }
  std::string_view Bytes(Range range) const {
    return {bytes.data() + starts[range.begin], bytes.data() + starts[range.end]};
  }
  // The size of the utf8 and binary values of the batch's rows from `first` to `last`.
  int64_t VariableBytes(int64_t first, int64_t last) const;
  // About what the whole batch takes in any encoding.
  int64_t EstimateBytes() const;

  std::shared_ptr<arrow::RecordBatch> rows;
  std::vector<Cells> cells;
  std::vector<int> kept;  // Rows of `rows`.
  std::vector<int64_t> starts = {0};
  ByteBuffer bytes;

 private:
  std::vector<bool> RejectedRows(const convert::Findings& findings) const;
};

// The same rows with other columns, whose types may differ.
std::shared_ptr<arrow::RecordBatch> WithColumns(const arrow::RecordBatch& rows, arrow::ArrayVector columns);

}  // namespace sluice::sql::write
