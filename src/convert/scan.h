#pragma once

#include <cstddef>
#include <string_view>

#include "base/text.h"

// Steps of the small parsers in this folder. Each takes from the front of `text` only if it matches.
namespace sluice::convert {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }

constexpr size_t CountDigits(std::string_view text) {
  size_t count = 0;
  while (count < text.size() && IsDigit(text[count])) ++count;
  return count;
}

constexpr bool Take(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

// In any letter case.
inline bool TakeWord(std::string_view& text, std::string_view word) {
  if (!EqualsIgnoreCase(text.substr(0, word.size()), word)) return false;
  text.remove_prefix(word.size());
  return true;
}

constexpr std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, CountDigits(text));
  text.remove_prefix(digits.size());
  return digits;
}

// As many digits as there are, up to `most`, which is at most 9.
constexpr bool TakeNumber(std::string_view& text, size_t least, size_t most, int& number) {
  const size_t count = CountDigits(text.substr(0, most));
  if (count < least) return false;
  number = 0;
  for (const char digit : text.substr(0, count)) number = number * 10 + (digit - '0');
  text.remove_prefix(count);
  return true;
}

}  // namespace sluice::convert
