#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "connectors/sql/read/session.h"

namespace sluice::sql {

// All the sessions of a reader, never more than `limit`. Thread-safe.
class SessionPool {
 public:
  // The use of one session. Unless it is given back, the session is closed: it may be in mid-result.
  class Lease {
   public:
    Lease(SessionPool& pool, int server, std::unique_ptr<ReadSession> session)
        : pool_(&pool), server_(server), session_(std::move(session)) {}
    Lease(Lease&&) = default;
    ~Lease();

    ReadSession& operator*() const { return *session_; }
    ReadSession* operator->() const { return session_.get(); }
    // `finished_split` counts towards ExpectSplits.
    void GiveBack(bool finished_split);

   private:
    SessionPool* pool_;
    int server_;
    std::unique_ptr<ReadSession> session_;
  };

  SessionPool(int servers, int limit, std::function<std::unique_ptr<ReadSession>(int server)> connect)
      : limit_(limit), connect_(std::move(connect)), servers_(servers) {}

  // Waits until there is room.
  Lease Acquire(int server, const std::stop_token& stop);

  // The server's sessions close after its last split, so that their locks cannot hold up the writer's
  // commit. Those of a snapshot are neither replaced nor added to.
  void ExpectSplits(int server, int64_t splits, bool in_snapshot);

 private:
  struct ServerState {
    std::vector<std::unique_ptr<ReadSession>> idle;
    int64_t unread_splits = 0;
    bool in_snapshot = false;
    bool lost_session = false;
  };

  bool MakeRoom();
  void Forget(int server);

  const int limit_;
  const std::function<std::unique_ptr<ReadSession>(int server)> connect_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<ServerState> servers_;
  int open_ = 0;
};

}  // namespace sluice::sql
