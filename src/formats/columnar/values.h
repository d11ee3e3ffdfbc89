#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/column_builder.h"
#include "base/reject.h"

namespace sluice::formats {

// Rows that follow each other in a batch.
struct Slice {
  std::shared_ptr<arrow::RecordBatch> batch;
  int64_t offset = 0;
  int64_t length = 0;
};

// The rows that are not rejected.
std::vector<Slice> SlicesWithout(const std::shared_ptr<arrow::RecordBatch>& rows,
                                 std::span<const Reject> rejects);

inline bool HoldsBytes(arrow::Type::type type) {
  return type == arrow::Type::STRING || type == arrow::Type::BINARY;
}

// Values of one type without NULLs between them, as ORC and Parquet store them. Each is what Arrow
// stores, except that a boolean is a byte, and text or binary is a string_view of someone else's bytes.
class Values {
 public:
  explicit Values(const arrow::DataType& type);

  const arrow::DataType& type() const { return *type_; }
  arrow::Type::type type_id() const { return type_id_; }
  int width() const { return width_; }
  int64_t size() const { return bytes_.size() / width_; }

  ByteBuffer& bytes() { return bytes_; }
  const ByteBuffer& bytes() const { return bytes_; }

  template <typename T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <typename T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  // Calls `visit` with a span of the values, which must be integers, dates or timestamps.
  template <typename Visit>
  void VisitIntegers(Visit visit) const {
    if (width_ == 1) return visit(as<int8_t>());
    if (width_ == 2) return visit(as<int16_t>());
    if (width_ == 4) return visit(as<int32_t>());
    return visit(as<int64_t>());
  }

 private:
  const arrow::DataType* type_;
  arrow::Type::type type_id_;
  int width_;
  ByteBuffer bytes_;
};

// The values that are not NULL in one column of `slices`.
Values GatherValues(std::span<const Slice> slices, int column);

// Arrow's validity bitmap for that column.
std::shared_ptr<arrow::Buffer> GatherValidity(std::span<const Slice> slices, int column, int64_t rows);

// Booleans as a bitmap, lowest bit first.
std::shared_ptr<arrow::Buffer> PackBooleans(const Values& booleans);

}  // namespace sluice::formats
