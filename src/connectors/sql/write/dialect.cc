#include "connectors/sql/write/dialect.h"

#include <algorithm>
#include <thread>

#include "base/log.h"

namespace sluice::sql::write {

std::vector<Range> Cut(const Transport& transport, const Payload& payload, Range rows,
                       std::initializer_list<int> sizes) {
  std::vector<Range> statements;
  for (int at = rows.begin; at < rows.end; at = statements.back().end) {
    const auto* size = std::ranges::find_if(sizes, [&](int count) {
      return count > 1 && at + count <= rows.end && transport.Fits(payload, {at, at + count});
    });
    statements.push_back({at, at + (size == sizes.end() ? 1 : *size)});
  }
  return statements;
}

void RetryWhileLocked(std::string_view timeout_code, std::chrono::seconds patience,
                      const std::function<void()>& attempt) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (bool first = true;; first = false) {
    try {
      return attempt();
    } catch (const ServerError& error) {
      if (error.code != timeout_code) throw;
      if (std::chrono::steady_clock::now() >= deadline) {
        Throw(ErrorKind::kTransient, "other sessions kept using the table for {} s (lockTimeout): {}",
              patience.count(), error.what());
      }
    }
    if (first) Logger{"SqlWriter"}.Info("Waiting for other sessions to let go of the table");
    std::this_thread::sleep_for(kBlockingWait / 2.0);
  }
}

}  // namespace sluice::sql::write
