#include "convert/date_text.h"

#include <charconv>
#include <cstdlib>

#include "convert/civil.h"
#include "convert/scan.h"
#include "convert/time_zone.h"

namespace sluice::convert {
namespace {

// Negative unless both are digits.
int TwoDigits(const char* text) {
  const unsigned tens = static_cast<uint8_t>(text[0]) - '0';
  const unsigned ones = static_cast<uint8_t>(text[1]) - '0';
  return tens < 10 && ones < 10 ? static_cast<int>(tens * 10 + ones) : -1;
}

// Exactly yyyy-MM-dd, which nearly all input starts with.
bool TakePlainDate(std::string_view& text, CivilDate& date) {
  if (text.size() < 10 || text[4] != '-' || text[7] != '-') return false;
  const int century = TwoDigits(&text[0]);
  const int year = TwoDigits(&text[2]);
  date = {century * 100 + year, TwoDigits(&text[5]), TwoDigits(&text[8])};
  if ((century | year | date.month | date.day) < 0) return false;
  text.remove_prefix(10);
  return true;
}

// Exactly " HH:mm:ss".
bool ParsePlainClock(std::string_view text, ParsedTime& time) {
  if (text.size() != 9 || text[0] != ' ' || text[3] != ':' || text[6] != ':') return false;
  const int hour = TwoDigits(&text[1]);
  const int minute = TwoDigits(&text[4]);
  const int second = TwoDigits(&text[7]);
  if ((hour | minute | second) < 0 || hour > 23 || minute > 59 || second > 59) return false;
  time.micros = (hour * 3600 + minute * 60 + second) * kMicrosPerSecond;
  return true;
}

bool TakeSeparatedDate(std::string_view& text, CivilDate& date) {
  const bool negative = Take(text, '-');
  if (!TakeNumber(text, 4, 7, date.year) || text.empty()) return false;
  if (negative) date.year = -date.year;
  if (TakeWord(text, "年")) {
    return TakeNumber(text, 1, 2, date.month) && TakeWord(text, "月") && TakeNumber(text, 1, 2, date.day) &&
           TakeWord(text, "日");
  }
  const char separator = text[0];
  return (separator == '-' || separator == '/' || separator == '.') && Take(text, separator) &&
         TakeNumber(text, 1, 2, date.month) && Take(text, separator) && TakeNumber(text, 1, 2, date.day);
}

bool TakeCompactDate(std::string_view& text, CivilDate& date) {
  return TakeNumber(text, 4, 4, date.year) && TakeNumber(text, 2, 2, date.month) &&
         TakeNumber(text, 2, 2, date.day);
}

// Adds what follows the hour to `time`.
bool TakeMinutesAndSeconds(std::string_view& text, bool compact, ParsedTime& time) {
  int minute = 0;
  int second = 0;
  if (!(compact || Take(text, ':')) || !TakeNumber(text, 2, 2, minute)) return false;
  if (compact || Take(text, ':')) {
    if (!TakeNumber(text, 2, 2, second)) return false;
    if (Take(text, '.') || Take(text, ',')) {
      if (CountDigits(text) == 0) return false;
      time.AddFraction(TakeDigits(text));
    }
  }
  time.micros += (minute * 60 + second) * kMicrosPerSecond;
  return minute < 60 && second < 60;
}

bool ParseClock(std::string_view text, ParsedTime& time) {
  const bool compact = CountDigits(text) == 6;
  int hour = 0;
  if (!TakeNumber(text, 1, 2, hour) || hour > 23 || !TakeMinutesAndSeconds(text, compact, time)) return false;
  if (!text.empty()) {
    Take(text, ' ');
    if (const bool afternoon = TakeWord(text, "PM"); afternoon || TakeWord(text, "AM")) {
      if (hour < 1 || hour > 12) return false;
      hour = hour % 12 + (afternoon ? 12 : 0);
      Take(text, ' ');
    }
    time.offset = TakeUtcOffset(text);
  }
  time.micros += hour * 3600 * kMicrosPerSecond;
  return text.empty();
}

char* WriteTwoDigits(uint32_t value, char* out) {
  out[0] = static_cast<char>('0' + value / 10);
  out[1] = static_cast<char>('0' + value % 10);
  return out + 2;
}

}  // namespace

void ParsedTime::AddFraction(std::string_view digits) {
  int fraction = 0;
  for (size_t i = 0; i < 6; ++i) fraction = fraction * 10 + (i < digits.size() ? digits[i] - '0' : 0);
  micros += fraction;
  rounds_up = digits.size() > 6 && digits[6] >= '5';
}

bool ParseDateTime(std::string_view text, ParsedTime& time) {
  time = {};
  const bool before_christ = text.ends_with(" BC");
  if (before_christ) text.remove_suffix(3);

  CivilDate date;
  bool clock_abuts = false;
  if (!TakePlainDate(text, date)) {
    const size_t digits = CountDigits(text);
    if (digits == 1 || digits == 2) return !before_christ && ParseClock(text, time);
    clock_abuts = digits == 14;
    if (!(digits == 8 || clock_abuts ? TakeCompactDate(text, date) : TakeSeparatedDate(text, date)))
      return false;
  }
  if (before_christ) {
    if (date.year < 1) return false;
    date.year = 1 - date.year;
  }
  if (!IsValidDate(date)) return false;
  time.days = DaysFromCivil(date);
  if (text.empty() || ParsePlainClock(text, time)) return true;
  return (clock_abuts || Take(text, ' ') || TakeWord(text, "T")) && ParseClock(text, time);
}

bool ParseDuration(std::string_view text, ParsedTime& time, bool& negative) {
  time = {};
  negative = Take(text, '-');
  int hours = 0;
  if (!TakeNumber(text, 1, 9, hours)) return false;
  time.micros = hours * (3600 * kMicrosPerSecond);
  return TakeMinutesAndSeconds(text, /*compact=*/false, time) && text.empty();
}

bool IsAmbiguousDate(std::string_view text) {
  int number = 0;
  const auto take_part = [&] {
    return TakeNumber(text, 1, 2, number) && (Take(text, '/') || Take(text, '-') || Take(text, '.'));
  };
  return take_part() && take_part() && TakeNumber(text, 2, 4, number);
}

char* WriteDate(int64_t days, char* out) {
  const CivilDate date = CivilFromDays(days);
  if (date.year < 0) *out++ = '-';
  const uint32_t year = std::abs(date.year);
  out = year > 9999 ? std::to_chars(out, out + 10, year).ptr
                    : WriteTwoDigits(year % 100, WriteTwoDigits(year / 100, out));
  *out++ = '-';
  out = WriteTwoDigits(date.month, out);
  *out++ = '-';
  return WriteTwoDigits(date.day, out);
}

char* WriteDuration(int64_t micros, char* out) {
  if (micros < 0) *out++ = '-';
  const uint64_t magnitude = micros < 0 ? -static_cast<uint64_t>(micros) : micros;
  const uint64_t seconds = magnitude / kMicrosPerSecond;
  const uint64_t hours = seconds / 3600;
  out = hours > 99 ? std::to_chars(out, out + 12, hours).ptr : WriteTwoDigits(hours, out);
  *out++ = ':';
  out = WriteTwoDigits(seconds / 60 % 60, out);
  *out++ = ':';
  out = WriteTwoDigits(seconds % 60, out);
  if (const uint32_t fraction = magnitude % kMicrosPerSecond; fraction != 0) {
    *out++ = '.';
    for (const uint32_t pair : {fraction / 10'000, fraction / 100 % 100, fraction % 100}) {
      out = WriteTwoDigits(pair, out);
    }
    while (out[-1] == '0') --out;
  }
  return out;
}

char* WriteTimestamp(int64_t micros, char* out) {
  out = WriteDate(FloorDiv(micros, kMicrosPerDay), out);
  *out++ = ' ';
  return WriteDuration(FloorMod(micros, kMicrosPerDay), out);
}

}  // namespace sluice::convert
