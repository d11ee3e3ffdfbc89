#include "connectors/files/write/regrouping_sink.h"

#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "base/arrow_status.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "contract/row_judge.h"

namespace sluice::files {
namespace {

using Rows = std::shared_ptr<arrow::RecordBatch>;

// The receipts here are JSON lists of numbers and of strings without commas.
std::vector<std::string_view> ItemsOf(std::string_view receipt) {
  if (receipt == "[]") return {};
  return SplitAt(receipt.substr(1, receipt.size() - 2), ',');
}

// Its receipt lists those of its files.
class RollingWriter final : public Writer {
 public:
  RollingWriter(Sink& files, const Grouping& grouping)
      : files_(files), grouping_(grouping), first_(Open()), current_(first_) {}

  // Encoded text suits any file of its format.
  Encoded Encode(Rows rows) const override { return first_->Encode(std::move(rows)); }

  std::vector<Reject> Write(const Encoded& batch) override {
    if (grouping_.roll_over_bytes > 0 && has_rows_ && current_->size() >= grouping_.roll_over_bytes) {
      receipts_.push_back(current_->Finish());
      current_ = Open();
    }
    has_rows_ = true;
    return current_->Write(batch);
  }

  Receipt Finish() override {
    if (has_rows_ || !grouping_.needs_rows) receipts_.push_back(current_->Finish());
    return fmt::format("[{}]", fmt::join(receipts_, ","));
  }

 private:
  std::shared_ptr<SizedWriter> Open() const {
    return std::static_pointer_cast<SizedWriter>(std::shared_ptr(files_.OpenWriter({}, {})));
  }

  Sink& files_;
  const Grouping& grouping_;
  const std::shared_ptr<SizedWriter> first_;
  std::shared_ptr<SizedWriter> current_;
  std::vector<Receipt> receipts_;
  bool has_rows_ = false;
};

// Keeps the rows that the format takes. Its receipt lists how many there are and how many batches.
class SpoolWriter final : public Writer {
 public:
  SpoolWriter(std::unique_ptr<Writer> judge, const std::string& path)
      : judge_(std::move(judge)), out_(Unwrap(arrow::io::FileOutputStream::Open(path))), path_(path) {}

  Encoded Encode(Rows rows) const override {
    Encoded encoded = judge_->Encode(std::move(rows));
    encoded.payload.reset();
    return encoded;
  }

  std::vector<Reject> Write(const Encoded& batch) override {
    std::vector<int64_t> gaps = {batch.rows->num_rows()};
    for (const Reject& reject : batch.rejects) gaps.push_back(reject.row);
    std::ranges::sort(gaps);
    int64_t begin = 0;
    for (const int64_t gap : gaps) {
      if (gap > begin) Append(*batch.rows->Slice(begin, gap - begin));
      begin = gap + 1;
    }
    return {};
  }

  Receipt Finish() override {
    Check(out_->Close());
    return fmt::format("[{},{}]", rows_, batches_);
  }

 private:
  // Each with its schema, since a column's type may differ between batches.
  void Append(const arrow::RecordBatch& rows) try {
    const auto stream = Unwrap(arrow::ipc::MakeStreamWriter(out_, rows.schema()));
    Check(stream->WriteRecordBatch(rows));
    Check(stream->Close());
    rows_ += rows.num_rows();
    ++batches_;
  } catch (const Error& error) {
    Throw(error.kind(), "cannot keep the rows to be merged in {}: {}. Make room there, or do not merge files",
          path_, error.what());
  }

  const std::unique_ptr<Writer> judge_;
  const std::shared_ptr<arrow::io::FileOutputStream> out_;
  const std::string path_;
  int64_t rows_ = 0;
  int64_t batches_ = 0;
};

// Writes one file, encoding on the pool while earlier batches are sent.
class MergedFile {
 public:
  MergedFile(std::unique_ptr<Writer> writer, ThreadPool& cpu) : writer_(std::move(writer)), cpu_(cpu) {}
  ~MergedFile() {
    for (const auto& batch : ahead_) {
      if (batch.valid()) batch.wait();
    }
  }

  void Add(Rows rows) {
    if (std::ssize(ahead_) > std::min(cpu_.size(), kMostAhead)) SendOne();
    ahead_.push_back(cpu_.Submit([this, rows = std::move(rows)] { return writer_->Encode(rows); }));
  }

  Receipt Finish() {
    while (!ahead_.empty()) SendOne();
    return writer_->Finish();
  }

 private:
  static constexpr int kMostAhead = 8;

  void SendOne() {
    writer_->Write(ahead_.front().get());
    ahead_.pop_front();
  }

  const std::unique_ptr<Writer> writer_;
  ThreadPool& cpu_;
  std::deque<std::future<Encoded>> ahead_;
};

class RegroupingSink final : public JudgingSink {
 public:
  RegroupingSink(FileSinkSpec spec, Grouping grouping, const Context& context)
      : files_(MakeFileSink(std::move(spec), context)), grouping_(grouping), context_(context) {}

  std::vector<convert::TargetColumn> Resolve(const arrow::Schema& source) override {
    return files_->Resolve(source);
  }

  RowJudge Judge(int part) override { return JudgeOf(*files_, part); }

  WritePlan Prepare(const Load& load) override {
    spools_ = grouping_.files > 0 && grouping_.files != load.splits;
    WritePlan plan = files_->Prepare(load);
    if (spools_)
      plan.method = fmt::format("merged into {} on the local disk, {}", grouping_.files, plan.method);
    return plan;
  }

  std::unique_ptr<Writer> OpenWriter(const Attempt& attempt, std::stop_token stop) override {
    if (!spools_) return std::make_unique<RollingWriter>(*files_, grouping_);
    return std::make_unique<SpoolWriter>(files_->OpenWriter(attempt, stop), SpoolOf(attempt.split));
  }

  void Settle(const std::vector<Receipt>& receipts,
              const std::function<void(const Batch&)>& /*refuse*/) override {
    for (const Receipt& receipt : spools_ ? Merge(receipts) : receipts) {
      for (const std::string_view file : ItemsOf(receipt)) staged_.emplace_back(file);
    }
  }

  Committed Commit(const std::vector<Receipt>& /*receipts*/) override { return files_->Commit(staged_); }
  void Abort() override { files_->Abort(); }

 private:
  std::string SpoolOf(int64_t split) const { return context_.scratch / fmt::format("merge-{}.arrow", split); }

  // In the splits' order, and as evenly as can be.
  std::vector<Receipt> Merge(const std::vector<Receipt>& spooled) {
    const auto number = [&](int64_t split, int item) {
      return ParseInteger(ItemsOf(spooled[split])[item]).value();
    };
    int64_t rows_left = 0;
    for (int64_t split = 0; split < std::ssize(spooled); ++split) rows_left += number(split, 0);

    int64_t split = -1;
    int64_t batches_left = 0;
    std::shared_ptr<arrow::io::ReadableFile> spool;
    const auto next_batch = [&] {
      while (batches_left == 0) {
        spool = Unwrap(arrow::io::ReadableFile::Open(SpoolOf(++split)));
        batches_left = number(split, 1);
      }
      --batches_left;
      return Unwrap(Unwrap(arrow::ipc::RecordBatchStreamReader::Open(spool))->ToRecordBatches()).at(0);
    };

    std::vector<Receipt> merged;
    Rows rest;
    for (int64_t files = std::clamp<int64_t>(rows_left, 1, grouping_.files); files > 0; --files) {
      MergedFile file(std::make_unique<RollingWriter>(*files_, grouping_), *context_.cpu);
      for (int64_t wanted = (rows_left + files - 1) / files; wanted > 0;) {
        if (!rest || rest->num_rows() == 0) rest = next_batch();
        const int64_t count = std::min(wanted, rest->num_rows());
        file.Add(rest->Slice(0, count));
        rest = rest->Slice(count);
        wanted -= count;
        rows_left -= count;
      }
      merged.push_back(file.Finish());
    }
    return merged;
  }

  const std::unique_ptr<Sink> files_;
  const Grouping grouping_;
  const Context& context_;
  bool spools_ = false;
  std::vector<Receipt> staged_;
};

}  // namespace

std::unique_ptr<Sink> MakeRegroupingSink(FileSinkSpec spec, Grouping grouping, const Context& context) {
  return std::make_unique<RegroupingSink>(std::move(spec), grouping, context);
}

}  // namespace sluice::files
