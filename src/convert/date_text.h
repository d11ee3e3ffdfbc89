#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Dates and times in ISO 8601 and the spellings that cannot be mistaken for another day.
namespace sluice::convert {

struct ParsedTime {
  int64_t days = 0;
  int64_t micros = 0;         // Since midnight, with further digits cut.
  bool rounds_up = false;     // Those digits make half a microsecond or more.
  std::optional<int> offset;  // Seconds east of UTC, if the text says.

  // From the digits after the point.
  void AddFraction(std::string_view digits);
};

// The whole text as year, month and day (2024-01-02, 2024/1/2, 2024.01.02, 20240102), then perhaps a time
// of day, an offset and "BC"; or as a time of day alone, on 1970-01-01.
bool ParseDateTime(std::string_view text, ParsedTime& time);

// The whole text as hours:minutes[:seconds[.fraction]], with any number of hours. `time` is the magnitude.
bool ParseDuration(std::string_view text, ParsedTime& time, bool& negative);

// Whether the text starts like 01/02/2024, which may be in January or February.
bool IsAmbiguousDate(std::string_view text);

// These write at most kMaxTimeText bytes and return the end. A fraction has no trailing zeros.
inline constexpr int kMaxTimeText = 40;
char* WriteDate(int64_t days, char* out);
char* WriteDuration(int64_t micros, char* out);
char* WriteTimestamp(int64_t micros, char* out);

}  // namespace sluice::convert
