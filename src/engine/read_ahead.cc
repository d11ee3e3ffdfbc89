#include "engine/read_ahead.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace sluice::engine {
namespace {

// Even a batch of one short row holds some buffers for each column.
constexpr int64_t kMinBatchBytes = 32 * 1024;

}  // namespace

ReadAhead::ReadAhead(OpenReader open, Process process, ThreadPool& cpu, int64_t max_bytes,
                     int64_t batch_bytes, const std::stop_token& stop)
    : process_(std::move(process)),
      cpu_(cpu),
      max_bytes_(max_bytes),
      least_batch_bytes_(std::max(batch_bytes, kMinBatchBytes)),
      thread_([this, open = std::move(open)](const std::stop_token& own_stop) {
        std::exception_ptr failure;
        try {
          Fetch(open, own_stop);
        } catch (...) {
          failure = std::current_exception();
        }
        const std::scoped_lock lock(mutex_);
        ended_ = true;
        failure_ = failure;
        has_entry_.notify_one();
      }),
      forward_stop_(stop, [source = thread_.get_stop_source()] { source.request_stop(); }) {}

ReadAhead::~ReadAhead() {
  std::unique_lock lock(mutex_);
  const bool ended = ended_;
  lock.unlock();
  // Interrupting a reader that has ended would cost its source a connection that the next split can use.
  if (!ended) thread_.request_stop();
  thread_.join();
  for (const Entry& entry : entries_) entry.batch.wait();
}

void ReadAhead::Fetch(const OpenReader& open, const std::stop_token& stop) {
  reader_ = open(stop);
  while (auto fetched = reader_->Next()) {
    const int64_t bytes = std::max(fetched->bytes, least_batch_bytes_);
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, stop, [&] { return held_bytes_ == 0 || held_bytes_ + bytes <= max_bytes_; });
    if (stop.stop_requested()) break;
    held_bytes_ += bytes;
    auto batch = cpu_.Submit([this, decode = std::move(fetched->decode)]() mutable {
      // What was fetched is freed before the rows are converted and encoded.
      Batch decoded = std::exchange(decode, nullptr)();
      return process_(std::move(decoded));
    });
    entries_.push_back({std::move(batch), bytes});
    has_entry_.notify_one();
  }
  // An interrupted reader may look like one that has reached its end.
  if (stop.stop_requested()) Throw(ErrorKind::kFatal, "the read was stopped");
}

std::optional<std::future<ReadyBatch>> ReadAhead::Next() {
  std::unique_lock lock(mutex_);
  held_bytes_ -= std::exchange(bytes_with_caller_, 0);
  has_room_.notify_one();
  has_entry_.wait(lock, [this] { return !entries_.empty() || ended_; });
  if (failure_) std::rethrow_exception(failure_);
  if (entries_.empty()) return std::nullopt;
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  bytes_with_caller_ = entry.bytes;
  return std::move(entry.batch);
}

}  // namespace sluice::engine
