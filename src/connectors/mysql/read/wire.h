#pragma once

#include <cstdint>
#include <cstring>

// The numbers of MySQL's protocol, which is little-endian like the machines that Sluice runs on.
namespace sluice::mysql {

template <typename Number>
Number Load(const char* at) {
  Number number;
  std::memcpy(&number, at, sizeof(Number));
  return number;
}

// A number of 1, 3, 4 or 9 bytes. It may read 9.
inline uint64_t TakeLength(const char*& at) {
  const auto first = static_cast<uint8_t>(*at++);
  if (first < 0xFC) [[likely]]
    return first;
  const int width = first == 0xFC ? 2 : first == 0xFD ? 3 : 8;
  const uint64_t length = Load<uint64_t>(at) & (~uint64_t{0} >> (64 - 8 * width));
  at += width;
  return length;
}

}  // namespace sluice::mysql
