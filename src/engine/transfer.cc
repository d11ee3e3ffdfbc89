#include "engine/transfer.h"

#include <arrow/type.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/fault_point.h"
#include "base/log.h"
#include "base/stopwatch.h"
#include "base/thread_pool.h"
#include "engine/channels.h"

namespace sluice::engine {
namespace {

constexpr Logger kLog{"JobContainer"};

template <typename Endpoint>
std::unique_ptr<Endpoint> Make(const std::vector<Plugin<Endpoint>>& plugins, const job::PluginUse& use,
                               const Context& context) {
  const auto plugin = std::ranges::find(plugins, use.name, &Plugin<Endpoint>::name);
  if (plugin == plugins.end()) Throw(ErrorKind::kBadJob, "Sluice has no plugin named {}", use.name);
  return plugin->make(use.options, context);
}

int AtMost(int count, int limit) { return limit > 0 ? std::min(count, limit) : count; }

double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace

Transfer::Transfer(const job::Job& job, int content, const Plugins& plugins, Context context,
                   int64_t pipeline_bytes, RejectFile& rejects)
    : settings_(job.settings),
      config_(job.transfers.at(content)),
      plugins_(plugins),
      context_(std::move(context)),
      pipeline_bytes_(pipeline_bytes),
      ledger_(job.settings, content, rejects),
      report_{.reader = config_.reader.name, .writer = config_.writer.name} {
  for (const job::TransformerUse& use : config_.transformers) {
    try {
      transformers_.push_back(
          convert::MakeTransformer(use.name, use.column, use.arguments, context_.conventions));
    } catch (const Error& error) {
      Throw(error.kind(), "{}: {}", use.place, error.what());
    }
  }
  Connect();
}

void Transfer::Connect() {
  stop_ = {};
  context_.stop = stop_.get_token();
  source_ = Make(plugins_.readers, config_.reader, context_);
  sink_ = Make(plugins_.writers, config_.writer, context_);
  stage_ = Stage::kChecking;
  write_.reset();
  began_writing_ = false;
  splits_were_retried_ = false;
}

void Transfer::Run(const std::function<void(const Progress&)>& on_progress) {
  for (int number = 1;; ++number) {
    try {
      Attempt(on_progress);
      sink_.reset();
      return;
    } catch (const std::exception&) {
      const Error error = CurrentError();
      Abort();
      // Exit codes 2 and 75 promise that nothing was touched, and that a retry is safe.
      if ((error.kind() == ErrorKind::kBadJob && (left_rows_behind() || ran_pre_sql_)) ||
          (error.kind() == ErrorKind::kTransient && retry_would_double())) {
        throw Error(ErrorKind::kFatal, error.what());
      }
      if (splits_were_retried_) throw;
      PauseOrGiveUp(error, "the job", number, settings_, {});
    }
    if (left_rows_behind())
      rows_left_earlier_ = std::max(rows_left_earlier_.value_or(0), ledger_.counts().rows_written);
    ledger_.WithdrawAll();
    ++retries_;
    Connect();
  }
}

void Transfer::Attempt(const std::function<void(const Progress&)>& on_progress) {
  Stopwatch watch;
  const ReadPlan read = source_->Plan();
  pace_.planning_seconds += watch.Lap();
  report_.consistency = read.consistency;
  pace_.source_hint = read.speed_hint;

  auto schema = read.schema;
  // A source of "every field" that has no rows cannot say how many columns it has. It suits any target.
  const bool has_columns = schema->num_fields() > 0;
  for (const auto& transformer : transformers_) {
    if (has_columns) schema = transformer->OutputSchema(schema);
  }
  const auto columns = sink_->Resolve(*schema);
  if (!has_columns)
    schema = arrow::schema(arrow::FieldVector(columns.size(), arrow::field("", arrow::null())));
  const RowPath path(transformers_, *schema, columns, context_.conventions);
  names_ = {.reader = schema->field_names()};
  for (const auto& column : columns) names_.writer.push_back(column.name);
  if (const auto swapped = FindSwappedColumns(names_)) kLog.Warn("{}", *swapped);
  if (settings_.dry_run) return;

  const int splits = static_cast<int>(read.splits.size());
  const int readers = AtMost(std::min(settings_.channels, splits), read.max_readers);
  stage_ = Stage::kLoading;
  write_ = sink_->Prepare({.splits = splits,
                           .parts = std::ranges::max(read.splits, {}, &Split::part).part + 1,
                           .writers = readers});
  ran_pre_sql_ |= write_->ran_pre_sql;
  report_.method = write_->method;
  pace_.target_hint = write_->speed_hint;
  FaultPoint("engine.prepared");

  const int channels = AtMost(readers, write_->max_writers);
  kLog.Info("Reading {} split{} on {} channel{}{}{}", splits, splits == 1 ? "" : "s", channels,
            channels == 1 ? "" : "s", read.consistency.empty() ? "" : ": ", read.consistency);
  kLog.Info("Writing: {}", write_->method);
  pace_.publishing_seconds += watch.Lap();
  const auto receipts = MoveRows(read, path, channels, on_progress);
  watch.Lap();
  // Its snapshot may hold locks on the very table that is about to be replaced.
  source_.reset();
  Publish(receipts, path);
  pace_.publishing_seconds += watch.Lap();
}

std::vector<Receipt> Transfer::MoveRows(const ReadPlan& read, const RowPath& path, int channel_count,
                                        const std::function<void(const Progress&)>& on_progress) {
  const bool retry_splits = std::max(read.retry, write_->retry) == RetryScope::kSplit;
  Channels channels({.source = *source_,
                     .splits = read.splits,
                     .path = path,
                     .sink = *sink_,
                     .ledger = ledger_,
                     .settings = settings_,
                     .cpu = *context_.cpu,
                     .stop = stop_,
                     .count = channel_count,
                     .memory_bytes = pipeline_bytes_,
                     .batch_bytes = write_->batch_bytes,
                     .retry_splits = retry_splits});
  pace_.cores = context_.cpu->size();
  pace_.progress.splits = static_cast<int>(read.splits.size());

  Stopwatch watch;
  double cpu_seconds = CpuSeconds();
  int retries = 0;
  const auto take_stock = [&] {
    pace_.progress.seconds += watch.Lap();
    pace_.progress.splits_done = channels.splits_done();
    const double cpu_before = std::exchange(cpu_seconds, CpuSeconds());
    pace_.cpu_seconds += cpu_seconds - cpu_before;
    const int retries_before = std::exchange(retries, channels.retries());
    retries_ += retries - retries_before;
    began_writing_ = channels.began_writing();
  };
  try {
    auto receipts = channels.Run([&] {
      take_stock();
      if (on_progress) on_progress(progress());
    });
    take_stock();
    return receipts;
  } catch (const Error&) {
    take_stock();
    splits_were_retried_ = retry_splits;
    throw;
  }
}

void Transfer::Publish(const std::vector<Receipt>& receipts, const RowPath& path) {
  ledger_.Close();
  const auto account = ledger_.Open();
  if (write_->settle_is_final) stage_ = Stage::kCommitting;
  sink_->Settle(receipts, [&](const Batch& staged) {
    auto refused = path.RefusedRows(staged.rejects, {});
    AttachSource(refused, staged, "the rows refused at publishing", 0);
    ledger_.Record(account, {.rows_written = -std::ssize(refused)}, refused);
  });
  ledger_.Close();

  FaultPoint("engine.before_commit");
  stage_ = Stage::kCommitting;
  Committed committed = sink_->Commit(receipts);
  stage_ = Stage::kCommitted;
  try {
    FaultPoint("engine.committed");
  } catch (const Error&) {
    // The conformance suite's way to show that a commit is safe to repeat.
    sink_->Commit(receipts);
  }
  kLog.Info("Committed: {}", committed.summary);
  report_.outcome = std::move(committed.summary);
  report_.files = std::move(committed.files);
  if (!committed.failure.empty()) throw Error(ErrorKind::kFatal, committed.failure);
}

void Transfer::Abort() {
  source_.reset();
  try {
    if (stage_ == Stage::kLoading || stage_ == Stage::kCommitting) sink_->Abort();
  } catch (const std::exception& error) {
    kLog.Warn("Could not clear what was staged; the next run will: {}", error.what());
  }
  sink_.reset();
}

bool Transfer::left_rows_behind() const { return rows_left_earlier_ || (began_writing_ && !write_->atomic); }

bool Transfer::retry_would_double() const { return began_writing_ && write_->retry == RetryScope::kNever; }

Progress Transfer::progress() const {
  Progress progress = pace_.progress;
  progress.counts = ledger_.counts();
  progress.waits = ledger_.waits();
  return progress;
}

void Transfer::AddTo(Report& report) const {
  Pace pace = pace_;
  pace.progress = progress();
  Counts& counts = pace.progress.counts;

  TransferReport& transfer = report.transfers.emplace_back(report_);
  transfer.committed = stage_ == Stage::kCommitted;
  if (!transfer.committed && left_rows_behind()) {
    counts.rows_written = std::max(counts.rows_written, rows_left_earlier_.value_or(0));
    transfer.outcome =
        fmt::format("the {} rows written before the failure stay; running the job again {}",
                    counts.rows_written, retry_would_double() ? "writes them a second time" : "is safe");
  } else if (!transfer.committed) {
    counts.rows_written = 0;
    transfer.outcome = stage_ == Stage::kCommitting ? "the commit failed; the error says what it left"
                       : ran_pre_sql_               ? "preSql has taken effect, and no row was written"
                       : stage_ == Stage::kChecking ? "untouched"
                       : write_ && !write_->atomic  ? "no row was written"
                                                    : "unchanged: nothing was published";
  }

  const auto dirty = ledger_.dirty_groups();
  report.dirty.insert(report.dirty.end(), dirty.begin(), dirty.end());
  if (const auto drift = FindDrift(names_, dirty, counts.rows_read)) {
    report.notes.push_back(*drift);
  } else if (const auto swapped = FindSwappedColumns(names_)) {
    report.notes.push_back(*swapped);
  }
  if (counts.rows_read > 0 && pace.progress.seconds > report.progress.seconds) {
    auto [name, advice] = FindBottleneck(pace, settings_);
    report.bound_by = std::move(name);
    report.advice = std::move(advice);
  }
  report.retries += retries_;
  report.progress += pace.progress;
}

}  // namespace sluice::engine
