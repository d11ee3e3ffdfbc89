#include "convert/date_formats.h"

#include <algorithm>

namespace sluice::convert {
namespace {

// ParseDateTime reads these, and faster.
bool IsIso(std::string_view pattern) {
  return pattern == "yyyy-MM-dd HH:mm:ss" || pattern == "yyyy-MM-dd" || pattern == "HH:mm:ss" ||
         pattern == "yyyyMMdd";
}

const std::vector<DatePattern>& PatternsWithMonthNames() {
  static const std::vector<DatePattern> patterns = [] {
    std::vector<DatePattern> all;
    for (const std::string date : {"d MMM yyyy", "d-MMM-yyyy", "MMM d, yyyy", "MMM d yyyy"}) {
      for (const char* time : {"", " H:mm:ss", " H:mm"}) all.emplace_back(date + time);
    }
    return all;
  }();
  return patterns;
}

}  // namespace

DateFormats::DateFormats(const Conventions::Spelling& job, const std::string& column_pattern) {
  std::vector<std::string> patterns;
  if (column_pattern.empty()) {
    const Conventions::Spelling standard;
    if (job.datetime_format != standard.datetime_format) datetime_.emplace(job.datetime_format);
    if (job.date_format != standard.date_format) date_.emplace(job.date_format);
    if (job.time_format != standard.time_format) time_.emplace(job.time_format);
    patterns = {job.datetime_format, job.date_format, job.time_format};
    patterns.insert(patterns.end(), job.extra_formats.begin(), job.extra_formats.end());
  } else {
    date_ = datetime_.emplace(column_pattern);
    if (date_->has_time_of_day()) time_ = date_;
    patterns = {column_pattern};
  }
  if (std::ranges::all_of(patterns, IsIso)) return;
  for (const std::string& pattern : patterns) to_parse_.emplace_back(pattern);
  parses_iso_ = std::ranges::none_of(to_parse_, &DatePattern::ClashesWithIso);
}

bool DateFormats::Parse(std::string_view text, ParsedTime& time) const {
  const auto matches = [&](const DatePattern& pattern) { return pattern.Parse(text, time); };
  return std::ranges::any_of(to_parse_, matches) || (parses_iso_ && ParseDateTime(text, time)) ||
         std::ranges::any_of(PatternsWithMonthNames(), matches);
}

}  // namespace sluice::convert
