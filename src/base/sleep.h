#pragma once

#include <chrono>
#include <stop_token>

namespace sluice {

// Both return early, with false, once `stop` fires.
bool SleepUntil(std::chrono::steady_clock::time_point time, const std::stop_token& stop);

inline bool SleepFor(std::chrono::steady_clock::duration time, const std::stop_token& stop) {
  return SleepUntil(std::chrono::steady_clock::now() + time, stop);
}

}  // namespace sluice
