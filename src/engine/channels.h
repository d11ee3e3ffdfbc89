#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "contract/sink.h"
#include "contract/source.h"
#include "engine/ledger.h"
#include "engine/pacing.h"
#include "engine/row_path.h"
#include "job/job.h"

namespace sluice::engine {

// Moves every split from a source to a sink, `count` at a time.
class Channels {
 public:
  struct Setup {
    Source& source;
    const std::vector<Split>& splits;
    const RowPath& path;
    Sink& sink;
    Ledger& ledger;
    const job::Settings& settings;
    ThreadPool& cpu;
    std::stop_source stop;  // Fired at the first failure.
    int count = 1;
    int64_t memory_bytes = 0;  // For the batches between all readers and their writers.
    int64_t batch_bytes = 0;   // See WritePlan.
    bool retry_splits = false;
  };

  explicit Channels(const Setup& setup);

  // Returns a receipt for each split, or throws the first failure once every channel has stopped.
  // Calls `tick` on this thread about ten times a second.
  std::vector<Receipt> Run(const std::function<void()>& tick);

  int splits_done() const { return splits_done_; }
  int retries() const { return retries_; }
  bool began_writing() const { return began_writing_; }

 private:
  void Work();
  Receipt MoveWithRetries(int split);
  Receipt Move(const Attempt& attempt, Ledger::AttemptId account);

  Setup setup_;
  const int64_t read_ahead_bytes_;
  const BatchSize batch_size_;
  Throttle row_throttle_;
  Throttle byte_throttle_;

  std::vector<Receipt> receipts_;
  std::atomic<int> next_split_ = 0;
  std::atomic<int> splits_done_ = 0;
  std::atomic<int> retries_ = 0;
  std::atomic<bool> began_writing_ = false;
  std::once_flag failed_;
  std::optional<Error> failure_;
};

}  // namespace sluice::engine
