#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "convert/civil.h"

namespace sluice::convert {

// A fixed offset ("GMT+8", "+05:30", "UTC") or a named zone ("Asia/Shanghai"). Neither depends on the
// host's zone files or on TZ. Times are microseconds from 1970. Cheap to copy, and thread-safe.
class TimeZone {
 public:
  TimeZone() = default;  // UTC.
  static std::optional<TimeZone> Find(std::string_view name);

  const std::string& name() const { return name_; }
  // Seconds east of UTC, if that never changes.
  std::optional<int> fixed_offset() const { return rules_ ? std::nullopt : std::optional(fixed_offset_); }

  // Seconds east of UTC at an instant.
  int OffsetAt(int64_t instant) const { return rules_ ? LookUp(instant, false) : fixed_offset_; }
  // The same for a wall-clock time. As in Java, one that a clock change skips takes the offset before
  // the change, and one that it repeats takes the offset after.
  int OffsetAtWallClock(int64_t wall_clock) const {
    return rules_ ? LookUp(wall_clock, true) : fixed_offset_;
  }

  int64_t ToWallClock(int64_t instant) const { return instant + OffsetAt(instant) * kMicrosPerSecond; }
  int64_t ToInstant(int64_t wall_clock) const {
    return wall_clock - OffsetAtWallClock(wall_clock) * kMicrosPerSecond;
  }

 private:
  struct Rules;

  int LookUp(int64_t time, bool is_wall_clock) const;

  std::string name_ = "UTC";
  int fixed_offset_ = 0;
  std::shared_ptr<const Rules> rules_;
};

// Takes "Z", "+8", "-0330", "+08:05:43", "UTC" or "GMT+8" off the front of `text`. In seconds east of UTC.
std::optional<int> TakeUtcOffset(std::string_view& text);

}  // namespace sluice::convert
