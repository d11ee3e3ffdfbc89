#pragma once

#include <arrow/type_fwd.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>

#include "base/column_builder.h"

namespace sluice::formats {

static_assert(std::endian::native == std::endian::little, "The encoders store numbers as they are in memory");

using Int128 = __int128;
using UInt128 = unsigned __int128;

// Each Put returns the end of what it wrote.
template <typename T>
char* Put(char* out, T value) {
  std::memcpy(out, &value, sizeof(T));
  return out + sizeof(T);
}

template <typename T>
T Load(const char* in) {
  T value;
  std::memcpy(&value, in, sizeof(T));
  return value;
}

inline constexpr int kMaxVarintBytes = 19;  // Of a 128-bit number.

template <typename Unsigned>
char* PutVarint(char* out, Unsigned value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

inline void AppendVarint(uint64_t value, ByteBuffer& out) {
  char* start = out.Reserve(kMaxVarintBytes);
  out.Advance(PutVarint(start, value) - start);
}

inline uint64_t ZigZag(int64_t value) { return (static_cast<uint64_t>(value) << 1) ^ (value >> 63); }
inline UInt128 ZigZag(Int128 value) { return (static_cast<UInt128>(value) << 1) ^ (value >> 127); }

// For bytes that will be kept a while: a buffer without the spare room. Leaves `bytes` empty.
std::shared_ptr<arrow::Buffer> FinishCompact(ByteBuffer& bytes);

}  // namespace sluice::formats
