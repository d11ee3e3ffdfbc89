#include "formats/columnar/statistics.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <string_view>

namespace sluice::formats {
namespace {

bool ContinuesCharacter(char byte) { return (byte & 0xc0) == 0x80; }

std::string_view CutText(std::string_view text) {
  if (text.size() <= Statistics::kMaxTextBytes) return text;
  size_t size = Statistics::kMaxTextBytes;
  while (size > 0 && ContinuesCharacter(text[size])) --size;
  return text.substr(0, size);
}

// The text, or else a shorter and greater one that is valid UTF-8 too.
std::string UpperBound(std::string_view text) {
  if (text.size() <= Statistics::kMaxTextBytes) return std::string(text);
  for (size_t size = CutText(text).size(); size > 0; --size) {
    const auto last = static_cast<uint8_t>(text[size - 1]);
    if (ContinuesCharacter(text[size]) || last == 0x7f || last == 0xbf) continue;
    return std::string(text.substr(0, size - 1)) + static_cast<char>(last + 1);
  }
  return std::string(text);
}

template <typename T>
void BoundIntegers(std::span<const T> values, Statistics& statistics) {
  T min = values.front();
  T max = min;
  for (const T value : values) {
    min = std::min(min, value);
    max = std::max(max, value);
  }
  statistics.min = Int128{min};
  statistics.max = Int128{max};
}

template <typename T>
void SumIntegers(std::span<const T> values, Statistics& statistics) {
  std::conditional_t<sizeof(T) == sizeof(int64_t), Int128, int64_t> sum = 0;
  for (const T value : values) sum += value;
  statistics.sum = sum;
}

template <typename T>
void SummarizeReals(std::span<const T> values, Statistics& statistics) {
  double min = statistics.real_min;
  double max = statistics.real_max;
  double sum = 0;
  for (const double value : values) {
    min = std::min(min, value);
    max = std::max(max, value);
    sum += value;
  }
  statistics.real_min = min == 0 ? -0.0 : min;
  statistics.real_max = max == 0 ? 0.0 : max;
  statistics.real_sum = sum;
  statistics.has_nan = std::isnan(sum) && std::ranges::any_of(values, [](T v) { return std::isnan(v); });
}

// Byte order. Most comparisons end within the first words, sooner than a call to memcmp would.
[[gnu::always_inline]] inline bool Less(std::string_view a, std::string_view b) {
  const size_t common = std::min(a.size(), b.size());
  if (common >= 8) {
    for (const size_t at : {size_t{0}, std::min<size_t>(common - 8, 8)}) {
      const auto x = Load<uint64_t>(a.data() + at);
      const auto y = Load<uint64_t>(b.data() + at);
      if (x != y) return std::byteswap(x) < std::byteswap(y);
    }
  }
  return a < b;
}

void BoundText(std::span<const std::string_view> values, Statistics& statistics) {
  std::string_view min = values.front();
  std::string_view max = min;
  for (const std::string_view value : values) {
    if (Less(value, min)) min = value;
    if (Less(max, value)) max = value;
  }
  statistics.text_min = CutText(min);
  statistics.text_max = UpperBound(max);
}

int64_t SumSizes(std::span<const std::string_view> values) {
  int64_t bytes = 0;
  for (const std::string_view value : values) bytes += std::ssize(value);
  return bytes;
}

}  // namespace

Statistics Statistics::Of(const Values& values, const Values& distinct, int64_t rows) {
  Statistics statistics{.values = values.size(), .nulls = rows - values.size()};
  if (statistics.values == 0) return statistics;
  switch (values.type_id()) {
    case arrow::Type::STRING:
      BoundText(distinct.as<std::string_view>(), statistics);
      [[fallthrough]];
    case arrow::Type::BINARY:
      statistics.sum = SumSizes(values.as<std::string_view>());
      break;
    case arrow::Type::FLOAT:
      SummarizeReals(values.as<float>(), statistics);
      break;
    case arrow::Type::DOUBLE:
      SummarizeReals(values.as<double>(), statistics);
      break;
    case arrow::Type::DECIMAL128:
      BoundIntegers(distinct.as<Int128>(), statistics);
      break;
    default:
      distinct.VisitIntegers([&](auto integers) { BoundIntegers(integers, statistics); });
      values.VisitIntegers([&](auto integers) { SumIntegers(integers, statistics); });
  }
  return statistics;
}

void Statistics::Merge(const Statistics& other) {
  nulls += other.nulls;
  if (other.values == 0) return;
  if (values == 0 || other.text_min < text_min) text_min = other.text_min;
  if (other.text_max > text_max) text_max = other.text_max;
  values += other.values;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  sum += other.sum;
  real_min = std::min(real_min, other.real_min);
  real_max = std::max(real_max, other.real_max);
  real_sum += other.real_sum;
  has_nan |= other.has_nan;
}

}  // namespace sluice::formats
