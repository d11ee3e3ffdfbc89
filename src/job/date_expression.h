#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::job {

// Replaces DolphinScheduler's `$[...]` time expressions, in the process's time zone. Other brackets,
// such as the JSON path `$[0]`, stay. Throws kBadJob for a wrong or ambiguous expression.
std::string ExpandDateExpressions(std::string_view text, std::time_t base);

// "2024-03-15", "2024-03-15 02:30:45", or the same digits alone, in the process's time zone.
std::optional<std::time_t> ParseLocalTime(std::string_view text);

}  // namespace sluice::job
