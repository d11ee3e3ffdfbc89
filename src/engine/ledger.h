#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/dirty_row.h"
#include "engine/reject_file.h"
#include "engine/report.h"
#include "job/job.h"

namespace sluice::engine {

// Accounts for every row of one transfer, attempt by attempt, and judges errorLimit. Thread-safe.
class Ledger {
 public:
  using AttemptId = RejectFile::AttemptId;

  Ledger(const job::Settings& settings, int content, RejectFile& rejects)
      : settings_(settings), content_(content), rejects_(rejects) {}

  AttemptId Open();
  // Saves the dirty rows, then throws kDirtyLimit if they pass the limit on their number.
  void Record(AttemptId attempt, const Counts& counts, std::span<const DirtyRow> dirty);
  void Record(const Waits& waits);

  // Forgets rows that will be read again.
  void Withdraw(AttemptId attempt);
  void WithdrawAll();

  // Once all rows are in: throws kDirtyLimit if their share passes the limit, and saves the reject file.
  void Close();

  Counts counts() const;
  Waits waits() const;
  std::vector<DirtyGroup> dirty_groups() const;

 private:
  struct Account {
    Counts counts;
    std::map<std::pair<std::string, RejectCode>, DirtyGroup> groups;
  };

  void Log(const DirtyRow& row);
  void CheckNumber() const;

  const job::Settings& settings_;
  const int content_;
  RejectFile& rejects_;

  mutable std::mutex mutex_;
  std::map<AttemptId, Account> accounts_;
  Counts total_;
  Waits waits_;
  int64_t logged_ = 0;
  std::string first_dirty_row_;
};

}  // namespace sluice::engine
