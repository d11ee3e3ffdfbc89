#include "formats/columnar/values.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "formats/bytes.h"

namespace sluice::formats {
namespace {

const uint8_t* ValidityOf(const arrow::ArrayData& array) {
  return array.GetNullCount() > 0 ? array.buffers[0]->data() : nullptr;
}

// `get` reads the value at a position in the array's buffers.
template <typename Get>
void Gather(const arrow::ArrayData& array, const Slice& slice, ByteBuffer& out, Get get) {
  using T = decltype(get(0));
  T* const start = reinterpret_cast<T*>(out.Reserve(slice.length * sizeof(T)));
  T* next = start;
  const int64_t first = array.offset + slice.offset;
  const int64_t end = first + slice.length;
  if (const uint8_t* valid = ValidityOf(array)) {
    // No branch: where NULLs fall cannot be predicted.
    for (int64_t i = first; i < end; ++i) {
      *next = get(i);
      next += arrow::bit_util::GetBit(valid, i);
    }
  } else {
    for (int64_t i = first; i < end; ++i) *next++ = get(i);
  }
  out.Advance((next - start) * sizeof(T));
}

template <typename T>
void GatherFixed(const arrow::ArrayData& array, const Slice& slice, ByteBuffer& out) {
  const char* values = array.GetValues<char>(1, 0);
  if (ValidityOf(array) == nullptr) {
    return out.Append({values + (array.offset + slice.offset) * sizeof(T), slice.length * sizeof(T)});
  }
  Gather(array, slice, out, [values](int64_t i) { return Load<T>(values + i * sizeof(T)); });
}

void GatherSlice(const arrow::ArrayData& array, const Slice& slice, Values& values) {
  ByteBuffer& out = values.bytes();
  if (HoldsBytes(values.type_id())) {
    const auto* offsets = array.GetValues<int32_t>(1, 0);
    const char* bytes = array.GetValues<char>(2, 0);
    return Gather(array, slice, out, [=](int64_t i) {
      return std::string_view(bytes + offsets[i], offsets[i + 1] - offsets[i]);
    });
  }
  if (values.type_id() == arrow::Type::BOOL) {
    const auto* bits = array.GetValues<uint8_t>(1, 0);
    return Gather(array, slice, out, [bits](int64_t i) { return arrow::bit_util::GetBit(bits, i); });
  }
  switch (values.width()) {
    case 1:
      return GatherFixed<uint8_t>(array, slice, out);
    case 2:
      return GatherFixed<uint16_t>(array, slice, out);
    case 4:
      return GatherFixed<uint32_t>(array, slice, out);
    case 8:
      return GatherFixed<uint64_t>(array, slice, out);
    default:
      return GatherFixed<UInt128>(array, slice, out);
  }
}

}  // namespace

Values::Values(const arrow::DataType& type)
    : type_(&type),
      type_id_(type.id()),
      width_(HoldsBytes(type_id_) ? int{sizeof(std::string_view)} : std::max(type.byte_width(), 1)) {}

std::vector<Slice> SlicesWithout(const std::shared_ptr<arrow::RecordBatch>& rows,
                                 std::span<const Reject> rejects) {
  std::vector<int64_t> gaps = {rows->num_rows()};
  for (const Reject& reject : rejects) gaps.push_back(reject.row);
  std::ranges::sort(gaps);
  std::vector<Slice> slices;
  int64_t next = 0;
  for (const int64_t gap : gaps) {
    if (gap > next) slices.push_back({rows, next, gap - next});
    next = gap + 1;
  }
  return slices;
}

Values GatherValues(std::span<const Slice> slices, int column) {
  Values values(*slices.front().batch->column_data()[column]->type);
  int64_t rows = 0;
  for (const Slice& slice : slices) rows += slice.length;
  values.bytes().Reserve(rows * values.width());
  for (const Slice& slice : slices) GatherSlice(*slice.batch->column_data()[column], slice, values);
  return values;
}

std::shared_ptr<arrow::Buffer> GatherValidity(std::span<const Slice> slices, int column, int64_t rows) {
  auto bitmap = Unwrap(arrow::AllocateEmptyBitmap(rows));
  int64_t row = 0;
  for (const Slice& slice : slices) {
    const arrow::ArrayData& array = *slice.batch->column_data()[column];
    if (const uint8_t* valid = ValidityOf(array)) {
      arrow::internal::CopyBitmap(valid, array.offset + slice.offset, slice.length, bitmap->mutable_data(),
                                  row);
    } else {
      arrow::bit_util::SetBitsTo(bitmap->mutable_data(), row, slice.length, true);
    }
    row += slice.length;
  }
  return bitmap;
}

std::shared_ptr<arrow::Buffer> PackBooleans(const Values& booleans) {
  auto bitmap = Unwrap(arrow::AllocateEmptyBitmap(booleans.size()));
  uint8_t* bits = bitmap->mutable_data();
  const auto values = booleans.as<uint8_t>();
  for (size_t i = 0; i < values.size(); ++i) bits[i / 8] |= values[i] << (i % 8);
  return bitmap;
}

}  // namespace sluice::formats
