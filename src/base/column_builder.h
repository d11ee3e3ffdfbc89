#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

namespace sluice {

// Bytes that grow at the end and become an Arrow buffer without a copy.
class ByteBuffer {
 public:
  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { *this = std::move(other); }
  ByteBuffer& operator=(ByteBuffer&& other) noexcept;

  char* data() const { return data_; }
  int64_t size() const { return size_; }
  std::string_view view() const { return {data_, static_cast<size_t>(size_)}; }

  // Room for `bytes` more. Fill some of it, then Advance.
  char* Reserve(int64_t bytes) {
    if (size_ + bytes >= capacity_) [[unlikely]]
      Grow(bytes);
    return data_ + size_;
  }
  // A negative count takes bytes back.
  void Advance(int64_t bytes) { size_ += bytes; }
  void Clear() { size_ = 0; }

  void Append(std::string_view bytes) {
    std::memcpy(Reserve(std::ssize(bytes)), bytes.data(), bytes.size());
    size_ += std::ssize(bytes);
  }
  template <typename T>
  void AppendValue(T value) {
    std::memcpy(Reserve(sizeof(T)), &value, sizeof(T));
    size_ += sizeof(T);
  }

  // Leaves this empty.
  std::shared_ptr<arrow::Buffer> Finish();

 private:
  void Grow(int64_t bytes);

  std::shared_ptr<arrow::ResizableBuffer> buffer_;
  char* data_ = nullptr;
  int64_t size_ = 0;
  int64_t capacity_ = 0;
};

// Builds an Arrow array of any flat type, without a virtual call or a Status per value.
// The caller appends the C++ type that the Arrow type stores: int32_t for date32, __int128 for
// decimal128, bool for boolean, and AppendBytes for utf8 and binary.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(std::shared_ptr<arrow::DataType> type, int64_t expected_rows = 0,
                         int64_t expected_bytes = 0);

  const std::shared_ptr<arrow::DataType>& type() const { return type_; }
  int64_t length() const { return length_; }

  template <typename T>
  void Append(T value) {
    values_.AppendValue(value);
    ++length_;
  }

  void AppendBytes(std::string_view value) {
    bytes_.Append(value);
    EndValue();
  }
  // To build a utf8 or binary value in place: append to bytes(), then EndValue.
  ByteBuffer& bytes() { return bytes_; }
  void EndValue() { Append(static_cast<int32_t>(bytes_.size())); }

  void AppendNull();

  // Leaves the builder empty and ready for the next batch.
  std::shared_ptr<arrow::Array> Finish();

 private:
  void Start(int64_t expected_rows, int64_t expected_bytes);

  std::shared_ptr<arrow::DataType> type_;
  bool has_offsets_;
  int value_width_;
  int64_t length_ = 0;
  ByteBuffer values_;  // For utf8 and binary, the offsets.
  ByteBuffer bytes_;
  ByteBuffer null_rows_;  // Row numbers, so that a valid value costs nothing here.
};

}  // namespace sluice
