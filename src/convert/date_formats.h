#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "convert/conventions.h"
#include "convert/date_pattern.h"

namespace sluice::convert {

// The ways in which one column spells dates: by its own pattern if it has one, else by the job's.
class DateFormats {
 public:
  // Throws kBadJob for a bad pattern.
  DateFormats(const Conventions::Spelling& job, const std::string& column_pattern);

  // Tries the patterns that were asked for, then the spellings that have only one meaning.
  bool Parse(std::string_view text, ParsedTime& time) const;

  // For writing. Nothing stands for ISO with every digit of the fraction.
  const std::optional<DatePattern>& datetime() const { return datetime_; }
  const std::optional<DatePattern>& date() const { return date_; }
  const std::optional<DatePattern>& time() const { return time_; }

 private:
  std::optional<DatePattern> datetime_;
  std::optional<DatePattern> date_;
  std::optional<DatePattern> time_;
  std::vector<DatePattern> to_parse_;
  bool parses_iso_ = true;
};

}  // namespace sluice::convert
