#include "engine/pacing.h"

#include <algorithm>

#include "base/log.h"
#include "base/sleep.h"

namespace sluice::engine {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Logger kLog{"Retry"};
// After a stall, the job may catch up by this much and no more.
constexpr std::chrono::milliseconds kMaxBurst{250};
constexpr int kMaxDoublings = 6;

}  // namespace

Clock::time_point Throttle::Book(int64_t amount) {
  if (per_second_ <= 0) return {};
  const std::chrono::duration<double> cost(static_cast<double>(amount) / static_cast<double>(per_second_));
  const std::scoped_lock lock(mutex_);
  booked_until_ = std::max(booked_until_, Clock::now() - kMaxBurst) + duration_cast<Clock::duration>(cost);
  return booked_until_;
}

void PauseOrGiveUp(const Error& error, std::string_view what, int number, const job::Settings& settings,
                   const std::stop_token& stop) {
  if (error.kind() != ErrorKind::kTransient || stop.stop_requested()) throw error;
  if (number >= settings.max_attempts) {
    if (number == 1) throw error;
    Throw(ErrorKind::kTransient, "{} (the last of {} attempts)", error.what(), number);
  }
  const std::chrono::milliseconds pause(settings.retry_pause_ms << std::min(number - 1, kMaxDoublings));
  kLog.Warn("Attempt {} of {} at {} failed; trying again in {} ms: {}", number, settings.max_attempts, what,
            pause.count(), error.what());
  SleepFor(pause, stop);
}

}  // namespace sluice::engine
