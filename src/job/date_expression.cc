#include "job/date_expression.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>

#include "base/error.h"
#include "base/text.h"
#include "job/arithmetic.h"
#include "job/date_pattern.h"
#include "job/diagnostics.h"

namespace sluice::job {
namespace {

namespace chrono = std::chrono;
using Day = chrono::local_days;

constexpr size_t kNotFound = std::string_view::npos;
constexpr size_t kLongestExpression = 256;
constexpr int64_t kLargestStep = 100'000;

bool IsDigit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool IsLetter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }

WallClock ToWallClock(std::time_t time) {
  std::tm local{};
  localtime_r(&time, &local);
  return WallClock(chrono::seconds(time + local.tm_gmtoff));
}

chrono::year_month MonthOf(Day day, int64_t months_on) {
  const chrono::year_month_day date(day);
  return date.year() / date.month() + chrono::months(months_on);
}

Day MonthStart(Day day, int64_t months_on) { return Day(MonthOf(day, months_on) / 1); }
Day MonthEnd(Day day, int64_t months_on) { return Day(MonthOf(day, months_on) / chrono::last); }
Day Monday(Day day) { return WeekStart(day, chrono::Monday); }

Day AddMonths(Day day, int64_t months) {
  return std::min(MonthStart(day, months) + (day - MonthStart(day, 0)), MonthEnd(day, months));
}

struct DayFunction {
  enum class Argument { kNone, kOptional, kRequired };

  std::string_view name;
  Argument argument;
  Day (*move)(Day day, int64_t n);
};

using enum DayFunction::Argument;
constexpr auto kDayFunctions = std::to_array<DayFunction>({
    {"add_months", kRequired, AddMonths},
    {"month_begin", kRequired, [](Day day, int64_t n) { return MonthStart(day, 0) + chrono::days(n); }},
    {"month_end", kRequired, [](Day day, int64_t n) { return MonthEnd(day, 0) + chrono::days(n); }},
    {"week_begin", kRequired, [](Day day, int64_t n) { return Monday(day) + chrono::days(n); }},
    {"week_end", kRequired, [](Day day, int64_t n) { return Monday(day) + chrono::days(6 + n); }},
    {"this_day", kNone, [](Day day, int64_t) { return day; }},
    {"last_day", kNone, [](Day day, int64_t) { return day - chrono::days(1); }},
    {"month_first_day", kOptional, MonthStart},
    {"month_last_day", kOptional, MonthEnd},
    {"week_first_day", kOptional, [](Day day, int64_t n) { return Monday(day) + chrono::days(7 * n); }},
    {"week_last_day", kOptional, [](Day day, int64_t n) { return Monday(day) + chrono::days(7 * n + 6); }},
});

std::string Format(WallClock time, std::string_view pattern) {
  const std::string fields = BlankQuotedText(pattern);
  if (Trim(pattern).empty()) Throw(ErrorKind::kBadJob, "the date pattern is missing");
  if (fields.contains('Y') && fields.find_first_of("Md") != kNotFound) {
    WarnAt("-p", pattern, "Y is the year of the week, which differs around New Year; the calendar year is y");
  }
  return FormatByPattern(time, pattern);
}

// The name before "(", if the body has the form of a call.
std::string_view FunctionName(std::string_view body) {
  const std::string_view name = body.substr(0, body.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
  const bool is_call = body.substr(name.size()).starts_with('(');
  return is_call && (name == "timestamp" || name.contains('_')) ? name : "";
}

std::string CallWithPattern(std::string_view name, std::string_view arguments, std::time_t base) {
  const size_t comma = BlankQuotedText(arguments).find(',');
  const std::string_view pattern = arguments.substr(0, comma);
  std::optional<int64_t> n;
  if (comma != kNotFound) n = EvaluateArithmetic(arguments.substr(comma + 1));
  if (std::abs(n.value_or(0)) > kLargestStep) Throw(ErrorKind::kBadJob, "the offset is too large");
  const WallClock time = ToWallClock(base);
  const Day day = chrono::floor<chrono::days>(time);

  if (name == "year_week") {
    const int64_t first = n.value_or(1);
    if (first < 1 || first > 7) Throw(ErrorKind::kBadJob, "a week starts on day 1 (Monday) to 7");
    const YearWeek week = WeekOf(day, chrono::weekday(first));
    return fmt::format("{}{}{:02}", week.year, pattern.contains('-') ? "-" : "", week.week);
  }
  const auto function = std::ranges::find(kDayFunctions, name, &DayFunction::name);
  if (function == kDayFunctions.end()) Throw(ErrorKind::kBadJob, "there is no function {}", name);
  if (!n && function->argument == kRequired) {
    Throw(ErrorKind::kBadJob, "{0} needs an offset, as in {0}({1},0)", name, pattern);
  }
  if (n && function->argument == kNone) Throw(ErrorKind::kBadJob, "{} takes no offset", name);
  return Format(function->move(day, n.value_or(0)) + (time - day), pattern);
}

// DolphinScheduler gives these a meaning that their authors rarely intend.
void RefuseAmbiguousOffset(std::string_view fields, bool has_offset) {
  if (has_offset && fields.ends_with("-MM")) {
    Throw(ErrorKind::kBadJob,
          "this could be a day of the month or an offset; write month_begin(yyyy-MM-dd,0) for the first day, "
          "or last_day(yyyy-MM) for yesterday's month");
  }
  bool ambiguous = has_offset && fields.ends_with(' ');
  for (size_t at = 0; (at = fields.find_first_of("+-", at)) != kNotFound;) {
    const std::string_view after = Trim(fields.substr(++at));
    ambiguous |= after.empty() || IsDigit(after.front()) || after.front() == '(';
  }
  if (ambiguous) {
    Throw(ErrorKind::kBadJob,
          "write one offset, without spaces, as in yyyyMMdd-2; quote literal text, as in yyyy'-01-01'");
  }
}

// `days` may go on with divisions: "1/24" is an hour.
int64_t OffsetMinutes(std::string_view days) {
  const std::string_view numerator = days.substr(0, days.find('/'));
  const std::string_view divisions = days.substr(numerator.size());
  if (!divisions.empty() && days.contains('-')) {
    Throw(ErrorKind::kBadJob, "write the offset as one fraction, as in 23/24");
  }
  const int64_t whole_days = EvaluateArithmetic(numerator);
  const int64_t minutes = EvaluateArithmetic(fmt::format("1440*{}{}", whole_days, divisions));
  if (minutes == 0 && whole_days != 0) Throw(ErrorKind::kBadJob, "the smallest offset is a minute, 1/24/60");
  return minutes;
}

std::string FormatWithOffset(std::string_view body, std::time_t base) {
  const std::string fields = BlankQuotedText(body);
  size_t sign = fields.rfind(fields.contains('+') ? '+' : '-');
  if (sign != kNotFound && !IsDigit(fields[sign + 1])) sign = kNotFound;
  RefuseAmbiguousOffset(std::string_view(fields).substr(0, sign), sign != kNotFound);
  if (sign != kNotFound) base += OffsetMinutes(body.substr(sign + 1)) * (body[sign] == '+' ? 60 : -60);
  return Format(ToWallClock(base), body.substr(0, sign));
}

std::string Evaluate(std::string_view body, std::time_t base) {
  const std::string_view name = FunctionName(body);
  if (name.empty()) return FormatWithOffset(body, base);
  if (!body.ends_with(')')) Throw(ErrorKind::kBadJob, "nothing may follow the closing bracket of {}", name);
  const std::string_view arguments = body.substr(name.size() + 1, body.size() - name.size() - 2);
  if (name != "timestamp") return CallWithPattern(name, arguments, base);

  const std::string digits = Evaluate(arguments, base);
  const auto time = digits.size() == 14 ? ParseLocalTime(digits) : std::nullopt;
  if (!time) Throw(ErrorKind::kBadJob, "the argument of timestamp must print as yyyyMMddHHmmss");
  return std::to_string(*time);
}

// A call, or a pattern that starts with a doubled field letter or has only field letters.
bool IsTimeExpression(std::string_view body) {
  constexpr std::string_view kCommonFields = "yYuMdHhmsSE";
  if (!FunctionName(body).empty()) return true;
  std::string letters = BlankQuotedText(body);
  if (letters.contains('"')) return false;
  std::erase_if(letters, [](char c) { return !IsLetter(c); });
  if (letters.empty() || !kCommonFields.contains(letters[0])) return false;
  return letters[0] == letters[1] || letters.find_first_not_of(kCommonFields) == kNotFound;
}

}  // namespace

std::string ExpandDateExpressions(std::string_view text, std::time_t base) {
  std::string expanded;
  for (size_t start = 0; (start = text.find("$[")) != kNotFound;) {
    expanded += text.substr(0, start);
    text.remove_prefix(start + 2);
    const std::string_view body = text.substr(0, text.find_first_of("$]"));
    if (!text.substr(body.size()).starts_with(']') || !IsTimeExpression(body)) {
      expanded += "$[";
      continue;
    }
    try {
      if (body.size() > kLongestExpression)
        Throw(ErrorKind::kBadJob, "longer than {} bytes", kLongestExpression);
      expanded += Evaluate(body, base);
    } catch (const Error& error) {
      Throw(ErrorKind::kBadJob, "$[{}]: {}", body, error.what());
    }
    text.remove_prefix(body.size() + 1);
  }
  return expanded.append(text);
}

std::optional<std::time_t> ParseLocalTime(std::string_view text) {
  constexpr std::array<std::string_view, 5> kShapes = {"00000000", "0000-00-00", "00000000000000",
                                                       "0000-00-00 00:00:00", "0000-00-00T00:00:00"};
  std::string shape(text);
  std::ranges::replace_if(shape, IsDigit, '0');
  if (!std::ranges::contains(kShapes, shape)) return std::nullopt;

  std::string digits(text);
  std::erase_if(digits, [](char c) { return !IsDigit(c); });
  digits.resize(14, '0');
  const auto field = [&](size_t at, size_t width) { return std::stoi(digits.substr(at, width)); };
  const chrono::year_month_day date = chrono::year(field(0, 4)) / field(4, 2) / field(6, 2);
  if (!date.ok() || field(8, 2) > 23 || field(10, 2) > 59 || field(12, 2) > 59) return std::nullopt;
  std::tm local{.tm_sec = field(12, 2),
                .tm_min = field(10, 2),
                .tm_hour = field(8, 2),
                .tm_mday = field(6, 2),
                .tm_mon = field(4, 2) - 1,
                .tm_year = field(0, 4) - 1900,
                .tm_isdst = -1};
  return std::mktime(&local);
}

}  // namespace sluice::job
