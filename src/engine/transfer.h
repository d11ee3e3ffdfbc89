#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "contract/plugin.h"
#include "engine/diagnosis.h"
#include "engine/ledger.h"
#include "engine/report.h"
#include "engine/row_path.h"
#include "job/job.h"

namespace sluice::engine {

// Takes one entry of `job.content` from its plan to its commit, starting over after passing faults.
class Transfer {
 public:
  // Checks what can be checked offline. `context` has all but its stop token.
  Transfer(const job::Job& job, int content, const Plugins& plugins, Context context, int64_t pipeline_bytes,
           RejectFile& rejects);

  void Run(const std::function<void(const Progress&)>& on_progress);

  // Adds what happened, whether Run returned or threw.
  void AddTo(Report& report) const;

 private:
  void Connect();
  void Attempt(const std::function<void(const Progress&)>& on_progress);
  std::vector<Receipt> MoveRows(const ReadPlan& read, const RowPath& path, int channels,
                                const std::function<void(const Progress&)>& on_progress);
  void Publish(const std::vector<Receipt>& receipts, const RowPath& path);
  void Abort();
  bool left_rows_behind() const;
  bool retry_would_double() const;
  Progress progress() const;

  const job::Settings& settings_;
  const job::Transfer& config_;
  const Plugins& plugins_;
  Context context_;
  const int64_t pipeline_bytes_;
  Transformers transformers_;
  Ledger ledger_;

  // Of the current attempt.
  std::stop_source stop_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<Sink> sink_;
  enum class Stage { kChecking, kLoading, kCommitting, kCommitted } stage_ = Stage::kChecking;
  std::optional<WritePlan> write_;
  bool began_writing_ = false;
  bool splits_were_retried_ = false;

  ColumnNames names_;
  Pace pace_;
  TransferReport report_;
  int retries_ = 0;
  bool ran_pre_sql_ = false;
  // Set once an attempt that was given up has left rows in a target that commits as it goes.
  std::optional<int64_t> rows_left_earlier_;
};

}  // namespace sluice::engine
