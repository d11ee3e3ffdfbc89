#include "job/date_pattern.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"

namespace sluice::job {
namespace {

namespace chrono = std::chrono;

constexpr std::array<std::string_view, 12> kMonths = {"January",   "February", "March",    "April",
                                                      "May",       "June",     "July",     "August",
                                                      "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> kWeekdays = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                       "Thursday", "Friday", "Saturday"};

int DaysSinceNewYear(chrono::local_days day) {
  const chrono::local_days new_year(chrono::year_month_day(day).year() / 1 / 1);
  return static_cast<int>((day - new_year).count());
}

std::string FormatField(WallClock time, char letter, size_t width) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  const auto month = static_cast<unsigned>(date.month());
  const auto number = [&](int64_t value) { return fmt::format("{:0{}}", value, width); };
  const auto year = [&](int value) { return number(width == 2 ? value % 100 : value); };
  const auto name = [&](std::string_view full) { return std::string(width > 3 ? full : full.substr(0, 3)); };
  switch (letter) {
    case 'y':
    case 'u':
      return year(static_cast<int>(date.year()));
    case 'Y':
      return year(WeekOf(day, chrono::Monday).year);
    case 'Q':
      return number((month + 2) / 3);
    case 'M':
      return width < 3 ? number(month) : name(kMonths[month - 1]);
    case 'w':
      return number(WeekOf(day, chrono::Monday).week);
    case 'D':
      return number(DaysSinceNewYear(day) + 1);
    case 'd':
      return number(static_cast<unsigned>(date.day()));
    case 'E':
      return name(kWeekdays[chrono::weekday(day).c_encoding()]);
    case 'a':
      return chrono::is_am(clock.hours()) ? "AM" : "PM";
    case 'H':
      return number(clock.hours().count());
    case 'h':
      return number(chrono::make12(clock.hours()).count());
    case 'm':
      return number(clock.minutes().count());
    case 's':
      return number(clock.seconds().count());
    case 'S':
      return number(0);
    default:
      Throw(ErrorKind::kBadJob, "{0} is not a date field; put literal letters in quotes, as in '{0}'",
            letter);
  }
}

}  // namespace

std::string FormatByPattern(WallClock time, std::string_view pattern) {
  std::string text;
  bool quoted = false;
  while (!pattern.empty()) {
    const char c = pattern.front();
    size_t length = 1;
    if (pattern.starts_with("''")) {
      text += c;
      length = 2;
    } else if (c == '\'') {
      quoted = !quoted;
    } else if (!quoted && std::isalpha(static_cast<unsigned char>(c)) != 0) {
      length = std::min(pattern.find_first_not_of(c), pattern.size());
      text += FormatField(time, c, length);
    } else {
      text += c;
    }
    pattern.remove_prefix(length);
  }
  if (quoted) Throw(ErrorKind::kBadJob, "a quote is not closed");
  return text;
}

std::string BlankQuotedText(std::string_view pattern) {
  std::string blanked(pattern);
  bool quoted = false;
  for (char& c : blanked) {
    if (c == '\'') quoted = !quoted;
    if (c == '\'' || quoted) c = '_';
  }
  return blanked;
}

chrono::local_days WeekStart(chrono::local_days day, chrono::weekday first) {
  return day - (chrono::weekday(day) - first);
}

YearWeek WeekOf(chrono::local_days day, chrono::weekday first) {
  const chrono::local_days middle = WeekStart(day, first) + chrono::days(3);
  return {.year = static_cast<int>(chrono::year_month_day(middle).year()),
          .week = DaysSinceNewYear(middle) / 7 + 1};
}

}  // namespace sluice::job
