#include "base/sleep.h"

#include <condition_variable>
#include <mutex>

namespace sluice {

bool SleepUntil(std::chrono::steady_clock::time_point time, const std::stop_token& stop) {
  if (time > std::chrono::steady_clock::now()) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, stop, time, [] { return false; });
  }
  return !stop.stop_requested();
}

}  // namespace sluice
