#pragma once

#include <string>
#include <string_view>

namespace sluice::postgresql {

// The filter with `now`, a quoted time with its offset, wherever it reads the clock. PostgreSQL has no
// setting that stops it, and transactions that share a snapshot still start at different times.
std::string PinClock(std::string_view filter, const std::string& now);

// Whether it holds a word such as 'today', which is a reading of the clock if the server takes it for a date.
bool HoldsClockWord(std::string_view filter);

}  // namespace sluice::postgresql
