#include "convert/time_zone.h"

#include <unicode/basictz.h>

#include "convert/scan.h"

namespace sluice::convert {

struct TimeZone::Rules {
  std::unique_ptr<const icu::BasicTimeZone> zone;
};

std::optional<int> TakeUtcOffset(std::string_view& text) {
  std::string_view rest = text;
  const bool named = TakeWord(rest, "GMT") || TakeWord(rest, "UTC") || TakeWord(rest, "Z");
  const bool west = Take(rest, '-');
  int hours = 0;
  int minutes = 0;
  int seconds = 0;
  if (west || Take(rest, '+')) {
    const size_t digits = CountDigits(rest);
    if (digits > 4 || !TakeNumber(rest, 1, digits == 3 ? 1 : 2, hours)) return std::nullopt;
    if ((digits > 2 || Take(rest, ':')) && !TakeNumber(rest, 2, 2, minutes)) return std::nullopt;
    if (Take(rest, ':') && !TakeNumber(rest, 2, 2, seconds)) return std::nullopt;
    if (hours > 18 || minutes > 59 || seconds > 59) return std::nullopt;
  } else if (!named) {
    return std::nullopt;
  }
  text = rest;
  return (west ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
}

std::optional<TimeZone> TimeZone::Find(std::string_view name) {
  TimeZone found;
  found.name_ = name;
  std::string_view rest = name;
  if (const std::optional<int> offset = TakeUtcOffset(rest); offset && rest.empty()) {
    found.fixed_offset_ = *offset;
    return found;
  }
  std::unique_ptr<const icu::BasicTimeZone> zone(static_cast<icu::BasicTimeZone*>(
      icu::TimeZone::createTimeZone(icu::UnicodeString::fromUTF8(found.name_))));
  if (*zone == icu::TimeZone::getUnknown()) return std::nullopt;
  found.rules_ = std::make_shared<const Rules>(std::move(zone));
  return found;
}

int TimeZone::LookUp(int64_t time, bool is_wall_clock) const {
  int32_t standard = 0;
  int32_t summer = 0;
  UErrorCode status = U_ZERO_ERROR;
  rules_->zone->getOffset(static_cast<UDate>(FloorDiv(time, 1000)), static_cast<UBool>(is_wall_clock),
                          standard, summer, status);
  return (standard + summer) / 1000;
}

}  // namespace sluice::convert
