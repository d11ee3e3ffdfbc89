#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <stop_token>

#include "base/error.h"
#include "job/job.h"

namespace sluice::engine {

// Holds all channels together to one of the job's speed limits. Thread-safe.
class Throttle {
 public:
  explicit Throttle(int64_t per_second) : per_second_(per_second) {}

  // Books `amount` and returns when it may pass.
  std::chrono::steady_clock::time_point Book(int64_t amount);

 private:
  const int64_t per_second_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point booked_until_ = std::chrono::steady_clock::now();
};

// After attempt `number` at `what` has failed with `error`: waits before the next one, or throws if
// there is to be none, because the fault is not a passing one or has outlasted the attempts.
void PauseOrGiveUp(const Error& error, std::string_view what, int number, const job::Settings& settings,
                   const std::stop_token& stop);

}  // namespace sluice::engine
