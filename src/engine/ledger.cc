#include "engine/ledger.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/escapes.h"
#include "base/log.h"
#include "base/secrets.h"

namespace sluice::engine {
namespace {

constexpr Logger kLog{"DirtyRows"};
constexpr size_t kMaxShownBytes = 2000;

std::string Explain(const DirtyRow& row) {
  return fmt::format("{}{}: {}", row.origin, row.column.empty() ? "" : ", column " + row.column,
                     row.reject.reason);
}

// Still JSON when it is cut, and still a whole row in the reject file.
std::string ShownValues(const DirtyRow& row) {
  if (row.values.size() <= kMaxShownBytes) return row.values;
  return JsonString(row.values.substr(0, kMaxShownBytes) + "...");
}

}  // namespace

Ledger::AttemptId Ledger::Open() {
  const std::scoped_lock lock(mutex_);
  return accounts_.try_emplace(rejects_.NewAttempt()).first->first;
}

void Ledger::Record(AttemptId attempt, const Counts& counts, std::span<const DirtyRow> dirty) {
  const std::scoped_lock lock(mutex_);
  Account& account = accounts_.at(attempt);
  Counts added = counts;
  for (const DirtyRow& row : dirty) {
    ++added.rows_dirty;
    added.bytes_dirty += row.bytes;
    DirtyGroup& group = account.groups[{row.column, row.reject.code}];
    if (group.rows++ == 0) group = {row.column, row.reject.code, 1, MaskSecrets(row.reject.reason)};
    Log(row);
  }
  account.counts += added;
  total_ += added;
  if (dirty.empty()) return;

  rejects_.Append(attempt, content_, dirty);
  if (first_dirty_row_.empty()) first_dirty_row_ = Explain(dirty[0]) + "\nThe row: " + ShownValues(dirty[0]);
  CheckNumber();
}

void Ledger::Record(const Waits& waits) {
  const std::scoped_lock lock(mutex_);
  waits_ += waits;
}

void Ledger::Log(const DirtyRow& row) {
  if (logged_ == settings_.max_logged_dirty_rows) return;
  ++logged_;
  kLog.Error(R"({{"type":"{}","message":{},"record":{}}})",
             row.step <= Step::kTransform ? "reader" : "writer", JsonString(Explain(row)), ShownValues(row));
}

void Ledger::CheckNumber() const {
  const job::ErrorLimit& limit = settings_.error_limit;
  if (!limit.records && !limit.fraction) {
    Throw(ErrorKind::kDirtyLimit,
          "a row is dirty, and a job without errorLimit allows none. It is {}\nTo load the good rows and "
          "keep the "
          "dirty ones in the reject file, add to job.setting: \"errorLimit\": {{\"record\": 100}}",
          first_dirty_row_);
  }
  if (limit.records && total_.rows_dirty > *limit.records) {
    Throw(
        ErrorKind::kDirtyLimit,
        "{} of the {} rows read so far are dirty, and errorLimit.record allows {}{}. The first is {}",
        total_.rows_dirty, total_.rows_read, *limit.records,
        limit.fraction > 0.0 ? " (it holds whatever `percentage` allows; remove it to go by that alone)" : "",
        first_dirty_row_);
  }
}

void Ledger::Withdraw(AttemptId attempt) {
  const std::scoped_lock lock(mutex_);
  rejects_.Withdraw(attempt);
  accounts_.erase(attempt);
  total_ = {};
  for (const Account& account : accounts_ | std::views::values) total_ += account.counts;
  if (total_.rows_dirty == 0) first_dirty_row_.clear();
}

void Ledger::WithdrawAll() {
  const std::scoped_lock lock(mutex_);
  for (const AttemptId attempt : accounts_ | std::views::keys) rejects_.Withdraw(attempt);
  accounts_.clear();
  total_ = {};
  first_dirty_row_.clear();
}

void Ledger::Close() {
  const std::scoped_lock lock(mutex_);
  rejects_.Save();
  const auto& fraction = settings_.error_limit.fraction;
  if (!fraction || total_.rows_dirty == 0) return;
  const double share = static_cast<double>(total_.rows_dirty) / static_cast<double>(total_.rows_read);
  if (share > *fraction) {
    Throw(ErrorKind::kDirtyLimit,
          "{} of {} rows are dirty, a share of {:.6g}, and errorLimit.percentage allows {}. The first is {}",
          total_.rows_dirty, total_.rows_read, share, *fraction, first_dirty_row_);
  }
}

Counts Ledger::counts() const {
  const std::scoped_lock lock(mutex_);
  return total_;
}

Waits Ledger::waits() const {
  const std::scoped_lock lock(mutex_);
  return waits_;
}

std::vector<DirtyGroup> Ledger::dirty_groups() const {
  const std::scoped_lock lock(mutex_);
  decltype(Account::groups) merged;
  for (const Account& account : accounts_ | std::views::values) {
    for (const auto& [key, group] : account.groups) {
      if (const auto [entry, is_new] = merged.try_emplace(key, group); !is_new)
        entry->second.rows += group.rows;
    }
  }
  auto groups = merged | std::views::values | std::ranges::to<std::vector>();
  std::ranges::stable_sort(groups, std::greater(), &DirtyGroup::rows);
  return groups;
}

}  // namespace sluice::engine
