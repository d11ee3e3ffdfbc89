#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <utility>

#include "base/thread_pool.h"

namespace sluice::formats {

// Runs tasks on the pool and hands their results to `consume` in order, on the submitting thread.
// That thread must not be one of the pool's. A task must own what it uses.
template <typename Result>
class OrderedTasks {
 public:
  OrderedTasks(ThreadPool& pool, int64_t max_bytes, std::function<void(Result)> consume)
      : pool_(pool), max_bytes_(max_bytes), consume_(std::move(consume)) {}

  // `bytes` is what the task holds. Waits while unfinished tasks hold more than `max_bytes`.
  template <typename Task>
  void Submit(int64_t bytes, Task task) {
    running_.push_back({bytes, pool_.Submit(std::move(task))});
    bytes_ += bytes;
    while (!running_.empty() && (bytes_ > max_bytes_ || OldestIsDone())) ConsumeOldest();
  }

  void Drain() {
    while (!running_.empty()) ConsumeOldest();
  }

 private:
  struct Running {
    int64_t bytes;
    std::future<Result> result;
  };

  bool OldestIsDone() const {
    return running_.front().result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  void ConsumeOldest() {
    Running oldest = std::move(running_.front());
    running_.pop_front();
    bytes_ -= oldest.bytes;
    consume_(oldest.result.get());
  }

  ThreadPool& pool_;
  int64_t max_bytes_;
  std::function<void(Result)> consume_;
  std::deque<Running> running_;
  int64_t bytes_ = 0;
};

}  // namespace sluice::formats
