#include "formats/parquet/page.h"

#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <bit>
#include <span>
#include <string_view>

namespace sluice::formats::parquet {
namespace {

// Levels and dictionary numbers are stored in runs: one value repeated, or groups of eight packed ones.
void StartRepeatedRun(int64_t count, ByteBuffer& out) { AppendVarint(count << 1, out); }
void StartPackedRun(int64_t count, ByteBuffer& out) { AppendVarint((count + 7) / 8 << 1 | 1, out); }

// For a flat column, the definition levels are Arrow's validity bits.
void EncodeLevels(const Page& page, ByteBuffer& out) {
  const int64_t rows = page.statistics.rows();
  out.AppendValue(uint32_t{0});
  if (page.statistics.nulls == 0 || page.statistics.values == 0) {
    StartRepeatedRun(rows, out);
    out.AppendValue(page.statistics.nulls == 0);
  } else {
    StartPackedRun(rows, out);
    out.Append({page.validity->data_as<char>(), static_cast<size_t>(rows + 7) / 8});
  }
  Put<uint32_t>(out.data(), out.size() - sizeof(uint32_t));
}

void EncodeIds(std::span<const uint32_t> ids, ByteBuffer& out) {
  uint32_t bits_in_use = 1;
  for (const uint32_t id : ids) bits_in_use |= id;
  const int width = std::bit_width(bits_in_use);
  out.AppendValue(static_cast<uint8_t>(width));
  if (ids.empty()) return;
  if (std::ranges::all_of(ids, [&](uint32_t id) { return id == ids.front(); })) {
    StartRepeatedRun(std::ssize(ids), out);
    return out.Append({reinterpret_cast<const char*>(ids.data()), static_cast<size_t>(width + 7) / 8});
  }
  StartPackedRun(std::ssize(ids), out);
  const int64_t bytes = (std::ssize(ids) + 7) / 8 * width;
  char* next = out.Reserve(bytes + sizeof(uint64_t));
  std::fill_n(next + bytes - width, width, 0);
  uint64_t bits = 0;
  unsigned count = 0;
  for (const uint64_t id : ids) {
    bits |= id << count;
    count += width;
    Put(next, bits);
    next += count / 8;
    bits >>= count / 8 * 8;
    count %= 8;
  }
  out.Advance(bytes);
}

// Nanoseconds of the day, then the Julian day.
char* PutInt96(char* out, int64_t micros) {
  constexpr int64_t kMicrosPerDay = 86'400'000'000;
  constexpr int64_t kJulianDayOf1970 = 2'440'588;
  const int64_t rest = micros % kMicrosPerDay;
  out = Put<int64_t>(out, (rest < 0 ? rest + kMicrosPerDay : rest) * 1000);
  return Put<int32_t>(out, micros / kMicrosPerDay - (rest < 0) + kJulianDayOf1970);
}

char* PutByteArray(char* out, std::string_view value) {
  return std::ranges::copy(value, Put<uint32_t>(out, value.size())).out;
}

// `bytes` is what `put` writes for all of the values.
template <typename T, typename PutOne>
void EncodeEach(std::span<const T> values, int64_t bytes, ByteBuffer& out, PutOne put) {
  char* next = out.Reserve(bytes + sizeof(Int128));
  for (const T& value : values) next = put(next, value);
  out.Advance(bytes);
}

}  // namespace

int DecimalBytes(const arrow::DataType& decimal) {
  return arrow::DecimalType::DecimalSize(static_cast<const arrow::DecimalType&>(decimal).precision());
}

char* PutDecimal(char* out, Int128 unscaled, int bytes) {
  Put(out, std::byteswap(static_cast<UInt128>(unscaled) << (128 - 8 * bytes)));
  return out + bytes;
}

void EncodePlain(const Values& values, ByteBuffer& out) {
  const int64_t count = values.size();
  if (count == 0) return;
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      return out.Append(std::string_view(*PackBooleans(values)));
    case arrow::Type::INT8:
      return EncodeEach(values.as<int8_t>(), count * 4, out, Put<int32_t>);
    case arrow::Type::INT16:
      return EncodeEach(values.as<int16_t>(), count * 4, out, Put<int32_t>);
    case arrow::Type::TIMESTAMP:
      return EncodeEach(values.as<int64_t>(), count * 12, out,
                        [](char* next, int64_t micros) { return PutInt96(next, micros); });
    case arrow::Type::DECIMAL128: {
      const int bytes = DecimalBytes(values.type());
      return EncodeEach(values.as<Int128>(), count * bytes, out,
                        [bytes](char* next, Int128 value) { return PutDecimal(next, value, bytes); });
    }
    case arrow::Type::STRING:
    case arrow::Type::BINARY: {
      int64_t bytes = count * 4;
      for (const std::string_view value : values.as<std::string_view>()) bytes += std::ssize(value);
      return EncodeEach(values.as<std::string_view>(), bytes, out,
                        [](char* next, std::string_view value) { return PutByteArray(next, value); });
    }
    default:
      return out.Append(values.bytes().view());
  }
}

void EncodePage(BlockCodec codec, const PageInput& input, Page& page) {
  ByteBuffer body;
  if (input.nullable) EncodeLevels(page, body);
  page.validity.reset();
  if (input.ids != nullptr) {
    EncodeIds(*input.ids, body);
  } else {
    EncodePlain(input.values, body);
  }
  page.uncompressed_bytes = body.size();
  if (codec != BlockCodec::kNone) {
    ByteBuffer compressed;
    CompressBlock(codec, body.view(), compressed);
    body = std::move(compressed);
  }
  page.data = FinishCompact(body);
}

}  // namespace sluice::formats::parquet
