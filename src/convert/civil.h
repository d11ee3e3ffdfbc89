#pragma once

#include <cstdint>

// Arithmetic on the proleptic Gregorian calendar. Days count from 1970-01-01, and year 0 is 1 BC.
// (std::chrono's calendar ends at year 32767, well inside what a database can hold.)
namespace sluice::convert {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;

struct CivilDate {
  int year = 1970;
  int month = 1;
  int day = 1;

  bool operator==(const CivilDate&) const = default;
};

// For a positive divisor.
constexpr int64_t FloorDiv(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
constexpr int64_t FloorMod(int64_t value, int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

constexpr int DaysInMonth(int year, int month) {
  if (month == 2) return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
  return 30 + ((month + (month >> 3)) & 1);
}

constexpr bool IsValidDate(CivilDate date) {
  return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
         (date.day <= 28 || date.day <= DaysInMonth(date.year, date.month));
}

// These two are Howard Hinnant's algorithms: years start in March and repeat every 146,097 days.
constexpr int64_t DaysFromCivil(CivilDate date) {
  const int64_t year = date.year - (date.month <= 2 ? 1 : 0);
  const int64_t era = FloorDiv(year, 400);
  const auto year_of_era = static_cast<uint32_t>(year - era * 400);
  const auto month_from_march = static_cast<uint32_t>(date.month > 2 ? date.month - 3 : date.month + 9);
  const uint32_t day_of_year = (153 * month_from_march + 2) / 5 + date.day - 1;
  return era * 146'097 + (year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + day_of_year) - 719'468;
}

constexpr CivilDate CivilFromDays(int64_t days) {
  const int64_t era = FloorDiv(days + 719'468, 146'097);
  const auto day_of_era = static_cast<uint32_t>(days + 719'468 - era * 146'097);
  const uint32_t year_of_era =
      (day_of_era - day_of_era / 1460 + day_of_era / 36'524 - day_of_era / 146'096) / 365;
  const uint32_t day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
  const uint32_t month_from_march = (5 * day_of_year + 2) / 153;
  const auto month = static_cast<int>(month_from_march < 10 ? month_from_march + 3 : month_from_march - 9);
  return {.year = static_cast<int>(year_of_era + era * 400 + (month <= 2 ? 1 : 0)),
          .month = month,
          .day = static_cast<int>(day_of_year - (153 * month_from_march + 2) / 5 + 1)};
}

}  // namespace sluice::convert
