#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace sluice::job {

using WallClock = std::chrono::local_seconds;

// Prints `time` by a pattern of Java's DateTimeFormatter. Throws kBadJob for a letter that is no field.
std::string FormatByPattern(WallClock time, std::string_view pattern);

// The pattern with its quoted text, quotes included, replaced by as many underscores.
std::string BlankQuotedText(std::string_view pattern);

// The first day of the week that `day` is in.
std::chrono::local_days WeekStart(std::chrono::local_days day, std::chrono::weekday first);

struct YearWeek {
  int year = 0;
  int week = 0;
};

// A week belongs to the year that has at least four of its days.
YearWeek WeekOf(std::chrono::local_days day, std::chrono::weekday first);

}  // namespace sluice::job
