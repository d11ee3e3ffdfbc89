#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

// Numbers to and from text.
namespace sluice::convert {

using Int128 = __int128;

inline constexpr std::array<Int128, 39> kPowersOfTen = [] {
  std::array<Int128, 39> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// A number of any size, as written: [sign] whole [. fraction] [e exponent]. It refers to the text.
class DecimalText {
 public:
  static std::optional<DecimalText> Parse(std::string_view text);

  bool negative() const { return negative_; }
  bool is_zero() const { return size() == 0; }
  // The value is 0.digits times ten to this power. The first digit is not 0, and neither is the last.
  int64_t magnitude() const { return magnitude_; }
  int64_t size() const { return std::ssize(whole_) + std::ssize(fraction_); }
  // 0 outside the digits, on either side.
  int Digit(int64_t index) const {
    if (index < 0 || index >= size()) return 0;
    return (index < std::ssize(whole_) ? whole_[index] : fraction_[index - whole_.size()]) - '0';
  }

  // Negative, zero or positive. Exact.
  int Compare(const DecimalText& other) const;

 private:
  bool negative_ = false;
  std::string_view whole_;
  std::string_view fraction_;
  int64_t magnitude_ = 0;
};

// The common case, quickly: [-]digits[.digits] with at most 18 digits. False says nothing about other forms.
inline bool ParseShortDecimal(std::string_view text, int64_t& unscaled, int& scale) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  if (text.empty() || text.size() > 18) return false;
  int64_t value = 0;
  scale = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (const unsigned digit = static_cast<uint8_t>(text[i]) - '0'; digit < 10) [[likely]] {
      value = value * 10 + digit;
    } else if (text[i] == '.' && scale == 0 && i + 1 < text.size()) {
      scale = static_cast<int>(text.size() - i - 1);
    } else {
      return false;
    }
  }
  unscaled = negative ? -value : value;
  return true;
}

// These write at most kMaxNumberText bytes, plus the size of the scale, and return the end.
inline constexpr int kMaxNumberText = 88;
// Without an exponent, and with every digit of the scale.
char* WriteDecimal(Int128 unscaled, int scale, char* out);
char* WriteDecimal(bool negative, std::string_view digits, int scale, char* out);
// The shortest digits that read back the same, laid out as Java does: 1.0, 1.0E7, 1.0E-4, NaN, Infinity.
char* WriteFloat(double value, char* out);
char* WriteFloat(float value, char* out);

}  // namespace sluice::convert
