#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

namespace sluice {

// The cores that this process may use, by its affinity mask and its cgroup's quota.
int AllowedCores();

// Runs CPU work in the order submitted. A task must never wait for another task or for the network.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);

  int size() const { return static_cast<int>(threads_.size()); }

  // The future does not wait when destroyed: a task must own what it uses, or be waited for.
  template <typename Task>
  std::future<std::invoke_result_t<Task>> Submit(Task task) {
    std::packaged_task<std::invoke_result_t<Task>()> packaged(
        // Moved out, so that what the task holds is freed when it ends and not with the future.
        [task = std::move(task)]() mutable { return Task(std::move(task))(); });
    auto result = packaged.get_future();
    Enqueue(std::move(packaged));
    return result;
  }

 private:
  void Enqueue(std::move_only_function<void()> task);
  void Work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any has_task_;
  std::deque<std::move_only_function<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

}  // namespace sluice
