#include "convert/date_pattern.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <ctime>
#include <span>

#include "base/error.h"
#include "convert/civil.h"
#include "convert/scan.h"
#include "convert/time_zone.h"

namespace sluice::convert {
namespace {

constexpr std::string_view kLetters = "yMdDEaHkKhmsSzZX";
constexpr std::array<std::string_view, 12> kMonths = {"January",   "February", "March",    "April",
                                                      "May",       "June",     "July",     "August",
                                                      "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> kWeekdays = {"Thursday", "Friday",  "Saturday", "Sunday",
                                                       "Monday",   "Tuesday", "Wednesday"};  // From day 0.

void AppendNumber(int64_t value, int width, ByteBuffer& out) {
  std::array<char, 20> digits{};
  const char* const end = std::to_chars(digits.begin(), digits.end(), std::abs(value)).ptr;
  if (value < 0) out.AppendValue('-');
  for (int64_t count = end - digits.data(); count < width; ++count) out.AppendValue('0');
  out.Append({digits.data(), end});
}

void AppendName(std::string_view name, int width, ByteBuffer& out) {
  out.Append(width >= 4 ? name : name.substr(0, 3));
}

void AppendFraction(int64_t micros, int width, ByteBuffer& out) {
  for (int i = 0; i < width; ++i, micros = micros % 100'000 * 10) {
    out.AppendValue(static_cast<char>('0' + micros / 100'000));
  }
}

void AppendOffset(char letter, int width, int offset, ByteBuffer& out) {
  if (letter == 'X' && offset == 0) return out.AppendValue('Z');
  if (letter == 'z') out.Append("GMT");
  out.AppendValue(offset < 0 ? '-' : '+');
  const int minutes = std::abs(offset) / 60;
  AppendNumber(minutes / 60, 2, out);
  if (letter == 'X' && width == 1 && minutes % 60 == 0) return;
  if (letter == 'z' || (letter == 'X' && width >= 3)) out.AppendValue(':');
  AppendNumber(minutes % 60, 2, out);
}

// In full or by its first three letters. `number` counts from 1.
bool TakeName(std::string_view& text, std::span<const std::string_view> names, int& number) {
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return TakeWord(text, name) || TakeWord(text, name.substr(0, 3));
  });
  number = static_cast<int>(found - names.begin()) + 1;
  return found != names.end();
}

// Java's rule: within the 80 years before now and the 20 after.
int WidenYear(int two_digits) {
  static const int first = CivilFromDays(std::time(nullptr) / 86'400).year - 80;
  return first + static_cast<int>(FloorMod(two_digits - first, 100));
}

}  // namespace

struct DatePattern::Fields {
  CivilDate date;
  std::optional<int> day_of_year;
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::optional<bool> afternoon;
  ParsedTime time;
};

bool DatePattern::Token::is_number() const {
  return std::string_view("ydDHkKhmsS").contains(letter) || (letter == 'M' && width < 3);
}

DatePattern::DatePattern(std::string_view pattern) : text_(pattern) {
  bool quoted = false;
  while (!pattern.empty()) {
    const char c = pattern[0];
    if (!quoted && ((c | 0x20) >= 'a' && (c | 0x20) <= 'z')) {
      // Y is the week's year in Java, but whoever writes it beside MM means y.
      Token token{.letter = c == 'Y' ? 'y' : c};
      if (!kLetters.contains(token.letter)) {
        Throw(ErrorKind::kBadJob,
              "the date format {} has the letter '{}', which is not one of {}; put literal text in single "
              "quotes",
              Excerpt(text_), c, kLetters);
      }
      while (Take(pattern, c)) ++token.width;
      if (!tokens_.empty()) tokens_.back().abuts_number = token.is_number();
      tokens_.push_back(token);
      continue;
    }
    pattern.remove_prefix(1);
    if (c == '\'' && !Take(pattern, '\'')) {
      quoted = !quoted;
      continue;
    }
    if (tokens_.empty() || tokens_.back().letter != 0) tokens_.emplace_back();
    tokens_.back().literal += c;
  }
  if (quoted)
    Throw(ErrorKind::kBadJob, "the date format {} has a quote that is never closed", Excerpt(text_));
}

bool DatePattern::has_time_of_day() const {
  return std::ranges::any_of(
      tokens_, [](const Token& token) { return std::string_view("HkKh").contains(token.letter); });
}

bool DatePattern::ClashesWithIso() const {
  std::string order;
  for (const Token& token : tokens_) {
    if (token.is_number()) order += token.letter == 'y' && token.width == 2 ? '2' : token.letter;
  }
  if (order.starts_with("yMd")) return false;
  return order.starts_with('y') || (!tokens_.empty() && tokens_[0].abuts_number);
}

void DatePattern::Format(int64_t days, int64_t micros, int offset, ByteBuffer& out) const {
  const CivilDate date = CivilFromDays(days);
  const int64_t seconds = micros / kMicrosPerSecond;
  const int64_t hour = seconds / 3600;
  for (const Token& token : tokens_) {
    const auto number = [&](int64_t value) { AppendNumber(value, token.width, out); };
    // clang-format off
    switch (token.letter) {
      case 0: out.Append(token.literal); break;
      case 'y': number(token.width == 2 ? FloorMod(date.year, 100) : date.year); break;
      case 'M': token.is_number() ? number(date.month) : AppendName(kMonths[date.month - 1], token.width, out); break;
      case 'd': number(date.day); break;
      case 'D': number(days - DaysFromCivil({.year = date.year}) + 1); break;
      case 'E': AppendName(kWeekdays[FloorMod(days, 7)], token.width, out); break;
      case 'a': out.Append(hour < 12 ? "AM" : "PM"); break;
      case 'H': number(hour); break;
      case 'k': number((hour + 23) % 24 + 1); break;
      case 'K': number(hour % 12); break;
      case 'h': number((hour + 11) % 12 + 1); break;
      case 'm': number(seconds / 60 % 60); break;
      case 's': number(seconds % 60); break;
      case 'S': AppendFraction(micros % kMicrosPerSecond, token.width, out); break;
      default: AppendOffset(token.letter, token.width, offset, out);
    }
    // clang-format on
  }
}

bool DatePattern::TakeField(const Token& token, std::string_view& text, Fields& fields) {
  const size_t width = std::min(token.width, 9);
  const size_t digits = token.abuts_number ? width : std::min<size_t>(CountDigits(text), 9);
  const auto number = [&](int& field) { return digits > 0 && TakeNumber(text, digits, digits, field); };
  int ignored = 0;
  switch (token.letter) {
    case 0:
      return TakeWord(text, token.literal);
    case 'y':
      if (!number(fields.date.year)) return false;
      if (digits == 2 && width <= 2) fields.date.year = WidenYear(fields.date.year);
      return (digits == 2 && width <= 2) || digits == 4;
    case 'M':
      return token.is_number() ? number(fields.date.month) : TakeName(text, kMonths, fields.date.month);
    case 'd':
      return number(fields.date.day);
    case 'D':
      return number(fields.day_of_year.emplace());
    case 'E':
      return TakeName(text, kWeekdays, ignored);
    case 'a':
      fields.afternoon = TakeWord(text, "PM");
      return *fields.afternoon || TakeWord(text, "AM");
    case 'k':
      if (!number(fields.hour)) return false;
      if (fields.hour == 24) fields.hour = 0;
      return true;
    case 'H':
    case 'K':
    case 'h':
      return number(fields.hour);
    case 'm':
      return number(fields.minute);
    case 's':
      return number(fields.second);
    case 'S':
      fields.time.AddFraction(text.substr(0, digits));
      return number(ignored);
    default:
      fields.time.offset = TakeUtcOffset(text);
      return fields.time.offset.has_value();
  }
}

bool DatePattern::Parse(std::string_view text, ParsedTime& time) const {
  Fields fields;
  for (const Token& token : tokens_) {
    if (!TakeField(token, text, fields)) return false;
  }
  if (!text.empty() || !IsValidDate(fields.date) || fields.hour > 23 || fields.minute > 59 ||
      fields.second > 59) {
    return false;
  }
  if (fields.afternoon) {
    if (fields.hour > 12 && !*fields.afternoon) return false;
    fields.hour = fields.hour % 12 + (*fields.afternoon ? 12 : 0);
  }
  time = fields.time;
  time.micros += (fields.hour * 3600 + fields.minute * 60 + fields.second) * kMicrosPerSecond;
  if (!fields.day_of_year) {
    time.days = DaysFromCivil(fields.date);
    return true;
  }
  time.days = DaysFromCivil({.year = fields.date.year}) + *fields.day_of_year - 1;
  return CivilFromDays(time.days).year == fields.date.year;
}

}  // namespace sluice::convert
