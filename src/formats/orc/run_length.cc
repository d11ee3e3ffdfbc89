#include "formats/orc/run_length.h"

#include <algorithm>
#include <array>
#include <bit>

#include "formats/bytes.h"

namespace sluice::formats::orc {
namespace {

constexpr size_t kMaxRun = 512;
constexpr size_t kMaxRunBytes = 2 + 2 * kMaxVarintBytes + (kMaxRun + 1) * sizeof(uint64_t);

// A shorter progression is not worth a run of its own.
constexpr size_t kMinProgression = 16;

enum RunKind { kDirect = 1, kDelta = 3 };

// A run's header names its width by position in this list. Position 0 in a delta run means no bits.
constexpr std::array<int, 32> kWidths = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                         17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64};

// Narrow values are kept from straddling bytes, so that the codec can find their patterns.
// Wide ones seldom have any, and are packed tightly.
int WidthCode(uint64_t bits_in_use) {
  unsigned width = std::bit_width(bits_in_use);
  if (width <= 8) width = std::bit_ceil(width);
  return std::ranges::lower_bound(kWidths, static_cast<int>(width)) - kWidths.begin();
}

uint64_t Stored(int64_t value, Sign sign) { return sign == Sign::kSigned ? ZigZag(value) : value; }

char* PutHeader(char* out, RunKind kind, int width_code, size_t count) {
  return Put(out, std::byteswap(static_cast<uint16_t>(kind << 14 | width_code << 9 | (count - 1))));
}

// Highest bit first. May touch eight bytes past the end that it returns.
char* PutPacked(char* out, std::span<const uint64_t> values, int width) {
  if (width % 8 == 0) {
    for (const uint64_t value : values) {
      Put(out, std::byteswap(value << (64 - width)));
      out += width / 8;
    }
    return out;
  }
  uint64_t bits = 0;
  unsigned count = 0;
  for (const uint64_t value : values) {
    bits = bits << width | value;
    count += width;
    Put(out, std::byteswap(bits << (64 - count)));
    out += count / 8;
    count %= 8;
  }
  return out + (count > 0);
}

char* PutDeltaStart(char* out, int width_code, size_t count, uint64_t first, int64_t step) {
  return PutVarint(PutVarint(PutHeader(out, kDelta, width_code, count), first), ZigZag(step));
}

// Readers add the steps up with signed arithmetic, so a run must not span more than that can hold.
bool IsModest(int64_t value) { return value > -(int64_t{1} << 62) && value < int64_t{1} << 62; }

// How many values from the first on have equal steps between them.
size_t ProgressionLength(std::span<const int64_t> values) {
  if (values.size() < 2 || !IsModest(values[0]) || !IsModest(values[1])) return 1;
  const int64_t step = values[1] - values[0];
  size_t length = 2;
  while (length < values.size() && IsModest(values[length]) && values[length] - values[length - 1] == step) {
    ++length;
  }
  return length;
}

// Readers take the direction from the first step, so the format forbids it to be zero.
bool Ascends(std::span<const int64_t> values) {
  return values.size() > 2 && values[0] < values[1] && IsModest(values.front()) && IsModest(values.back()) &&
         std::ranges::is_sorted(values);
}

char* PutAscending(char* out, std::span<const int64_t> values, Sign sign) {
  std::array<uint64_t, kMaxRun> steps;
  uint64_t bits_in_use = 0b11;  // One bit cannot be told from none.
  for (size_t i = 2; i < values.size(); ++i) bits_in_use |= steps[i - 2] = values[i] - values[i - 1];
  const int code = WidthCode(bits_in_use);
  out = PutDeltaStart(out, code, values.size(), Stored(values[0], sign), values[1] - values[0]);
  return PutPacked(out, std::span(steps).first(values.size() - 2), kWidths[code]);
}

char* PutDirect(char* out, std::span<const int64_t> values, Sign sign) {
  std::array<uint64_t, kMaxRun> stored;
  uint64_t bits_in_use = 0;
  for (size_t i = 0; i < values.size(); ++i) bits_in_use |= stored[i] = Stored(values[i], sign);
  const int code = WidthCode(bits_in_use);
  return PutPacked(PutHeader(out, kDirect, code, values.size()), std::span(stored).first(values.size()),
                   kWidths[code]);
}

}  // namespace

void EncodeIntegers(std::span<const int64_t> values, Sign sign, ByteBuffer& out) {
  while (!values.empty()) {
    auto run = values.first(std::min(values.size(), kMaxRun));
    char* const start = out.Reserve(kMaxRunBytes);
    char* end = nullptr;
    if (const size_t length = ProgressionLength(run); length >= kMinProgression) {
      run = run.first(length);
      end = PutDeltaStart(start, 0, length, Stored(run[0], sign), run[1] - run[0]);
    } else if (Ascends(run)) {
      end = PutAscending(start, run, sign);
    } else {
      end = PutDirect(start, run, sign);
    }
    out.Advance(end - start);
    values = values.subspan(run.size());
  }
}

void EncodeRepeatedInteger(int64_t value, int64_t count, Sign sign, ByteBuffer& out) {
  for (; count > 0; count -= kMaxRun) {
    const size_t length = std::min<size_t>(count, kMaxRun);
    char* const start = out.Reserve(kMaxRunBytes);
    char* const end = length == 1 ? PutDirect(start, {&value, 1}, sign)
                                  : PutDeltaStart(start, 0, length, Stored(value, sign), 0);
    out.Advance(end - start);
  }
}

void EncodeBytes(std::span<const uint8_t> values, ByteBuffer& out) {
  constexpr size_t kMinRepeat = 3;
  constexpr size_t kMaxRepeat = 130;
  constexpr size_t kMaxLiterals = 128;
  const auto repeats_at = [&](size_t i) {
    return i + kMinRepeat <= values.size() && values[i] == values[i + 1] && values[i] == values[i + 2];
  };
  while (!values.empty()) {
    size_t length = 1;
    if (repeats_at(0)) {
      while (length < std::min(values.size(), kMaxRepeat) && values[length] == values[0]) ++length;
      out.AppendValue(static_cast<uint8_t>(length - kMinRepeat));
      out.AppendValue(values[0]);
    } else {
      while (length < std::min(values.size(), kMaxLiterals) && !repeats_at(length)) ++length;
      out.AppendValue(static_cast<uint8_t>(256 - length));
      out.Append({reinterpret_cast<const char*>(values.data()), length});
    }
    values = values.subspan(length);
  }
}

}  // namespace sluice::formats::orc
