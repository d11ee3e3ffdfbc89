#include "connectors/sql/read/session_pool.h"

namespace sluice::sql {

SessionPool::Lease::~Lease() {
  if (!session_) return;
  session_.reset();
  pool_->Forget(server_);
}

void SessionPool::Lease::GiveBack(bool finished_split) {
  const std::scoped_lock lock(pool_->mutex_);
  ServerState& state = pool_->servers_[server_];
  state.idle.push_back(std::move(session_));
  if (finished_split && --state.unread_splits <= 0) {
    pool_->open_ -= static_cast<int>(state.idle.size());
    state.idle.clear();
  }
  pool_->changed_.notify_all();
}

SessionPool::Lease SessionPool::Acquire(int server, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  ServerState& state = servers_[server];
  const bool ready = changed_.wait(lock, stop, [&] {
    return !state.idle.empty() || (state.in_snapshot ? state.lost_session : MakeRoom());
  });
  if (!ready) Throw(ErrorKind::kFatal, "stopped while waiting for a connection");
  if (!state.idle.empty()) {
    Lease lease(*this, server, std::move(state.idle.back()));
    state.idle.pop_back();
    return lease;
  }
  if (state.in_snapshot) Throw(ErrorKind::kTransient, "a connection that held the snapshot was lost");

  ++open_;
  lock.unlock();
  try {
    return {*this, server, connect_(server)};
  } catch (...) {
    Forget(server);
    throw;
  }
}

void SessionPool::ExpectSplits(int server, int64_t splits, bool in_snapshot) {
  const std::scoped_lock lock(mutex_);
  servers_[server].unread_splits = splits;
  servers_[server].in_snapshot = in_snapshot;
  servers_[server].lost_session = false;
}

bool SessionPool::MakeRoom() {
  for (ServerState& state : servers_) {
    if (open_ < limit_) break;
    if (state.in_snapshot || state.idle.empty()) continue;
    state.idle.pop_back();
    --open_;
  }
  return open_ < limit_;
}

void SessionPool::Forget(int server) {
  const std::scoped_lock lock(mutex_);
  --open_;
  servers_[server].lost_session = true;
  changed_.notify_all();
}

}  // namespace sluice::sql
