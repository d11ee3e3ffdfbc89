#include "connectors/stream/stream_writer.h"

#include <arrow/array/array_binary.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "base/column_builder.h"
#include "base/error.h"
#include "base/sleep.h"

namespace sluice::stream {
namespace {

using job::Option;
using job::OptionType;

const Option kPrint{.name = "print",
                    .type = OptionType::kBool,
                    .default_value = "true",
                    .help = "Print the rows on standard output. If false, they are only counted."};
const Option kDelimiter{
    .name = "fieldDelimiter", .default_value = "\t", .help = "What stands between values."};
const Option kPath{.name = "path",
                   .help = "With `fileName`: the folder of a file that takes the rows instead."};
const Option kFileName{.name = "fileName", .help = "That file's name. It is emptied when the job starts."};
const Option kRowsBeforePause{.name = "recordNumBeforeSleep",
                              .type = OptionType::kInteger,
                              .default_value = "0",
                              .min = 0,
                              .help = "Each split pauses once, at the batch that passes this many rows."};
const Option kPause{.name = "sleepTime",
                    .type = OptionType::kInteger,
                    .default_value = "0",
                    .min = 0,
                    .help = "The seconds of that pause."};
const Option kEncoding{.name = "encoding", .type = OptionType::kNoEffect};

struct Output {
  FILE* stream = nullptr;  // Null discards the rows.
  std::string name;
  std::string delimiter;
  int64_t rows_before_pause = 0;
  std::chrono::seconds pause{};
};

std::shared_ptr<arrow::Buffer> FormatLines(const arrow::RecordBatch& rows, std::string_view delimiter) {
  std::vector<const arrow::StringArray*> columns;
  for (const auto& column : rows.columns())
    columns.push_back(static_cast<const arrow::StringArray*>(column.get()));
  ByteBuffer lines;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (i > 0) lines.Append(delimiter);
      lines.Append(columns[i]->IsNull(row) ? "null" : columns[i]->GetView(row));
    }
    lines.AppendValue('\n');
  }
  return lines.Finish();
}

class StreamWriter : public Writer {
 public:
  StreamWriter(const Output& output, std::stop_token stop) : output_(output), stop_(std::move(stop)) {}

  Encoded Encode(std::shared_ptr<arrow::RecordBatch> rows) const override {
    Encoded encoded{.rows = std::move(rows)};
    if (output_.stream != nullptr) encoded.payload = FormatLines(*encoded.rows, output_.delimiter);
    return encoded;
  }

  std::vector<Reject> Write(const Encoded& batch) override {
    const int64_t before = std::exchange(rows_, rows_ + batch.rows->num_rows());
    const int64_t mark = output_.rows_before_pause;
    if (mark > 0 && before <= mark && mark < rows_) SleepFor(output_.pause, stop_);
    if (output_.stream == nullptr) return {};

    // One call holds the stream's lock, so that other writers and the log never cut into a line.
    const std::string_view lines(*std::any_cast<const std::shared_ptr<arrow::Buffer>&>(batch.payload));
    if (std::fwrite(lines.data(), 1, lines.size(), output_.stream) != lines.size() ||
        std::fflush(output_.stream) != 0) {
      Throw(ErrorKind::kFatal, "streamwriter cannot write to {}: {}", output_.name, std::strerror(errno));
    }
    return {};
  }

  Receipt Finish() override { return "{}"; }

 private:
  const Output& output_;
  std::stop_token stop_;
  int64_t rows_ = 0;
};

class StreamSink : public Sink {
 public:
  explicit StreamSink(const job::Options& options)
      : output_{.delimiter = options.String(kDelimiter),
                .rows_before_pause = options.Integer(kRowsBeforePause),
                .pause = std::chrono::seconds(std::min<int64_t>(options.Integer(kPause), INT32_MAX))} {
    const bool has_path = !options.String(kPath).empty();
    const bool has_name = !options.String(kFileName).empty();
    if (has_path && has_name) {
      path_ = options.String(kPath) + "/" + options.String(kFileName);
      output_.name = path_;
      return;
    }
    if (has_path || has_name)
      options.Warn(has_path ? kPath : kFileName, "ignored without both path and fileName");
    if (options.Bool(kPrint)) {
      output_.stream = stdout;
      output_.name = "standard output";
    }
  }

  std::vector<convert::TargetColumn> Resolve(const arrow::Schema& source) override {
    std::vector<convert::TargetColumn> columns;
    for (const auto& field : source.fields()) {
      columns.push_back(
          {.name = field->name(), .type = Discards() ? nullptr : arrow::utf8(), .type_name = "text"});
    }
    return columns;
  }

  WritePlan Prepare(const Load& /*load*/) override {
    if (Discards()) return {.method = "nowhere; the rows are only counted"};
    if (!path_.empty()) OpenFile();
    return {.method = "straight to " + output_.name, .atomic = false, .retry = RetryScope::kNever};
  }

  std::unique_ptr<Writer> OpenWriter(const Attempt& /*attempt*/, std::stop_token stop) override {
    return std::make_unique<StreamWriter>(output_, std::move(stop));
  }

  Committed Commit(const std::vector<Receipt>& /*receipts*/) override {
    if (Discards()) return {.summary = "counted the rows and discarded them"};
    Committed committed{.summary = "wrote the rows to " + output_.name};
    if (!path_.empty()) committed.files.push_back(path_);
    return committed;
  }

  void Abort() override {}

 private:
  struct Close {
    void operator()(FILE* file) const { std::fclose(file); }
  };

  bool Discards() const { return output_.name.empty(); }

  void OpenFile() {
    std::error_code error;
    std::filesystem::create_directories(path_.parent_path(), error);
    if (!error) file_.reset(std::fopen(path_.c_str(), "wb"));
    if (!file_) {
      Throw(ErrorKind::kBadJob, "streamwriter cannot create {}: {}", output_.name,
            error ? error.message() : std::strerror(errno));
    }
    output_.stream = file_.get();
  }

  Output output_;
  std::filesystem::path path_;
  std::unique_ptr<FILE, Close> file_;
};

}  // namespace

Plugin<Sink> StreamWriterPlugin() {
  return {.name = "streamwriter",
          .help = "Prints the rows as UTF-8 lines, with NULL as `null`, or only counts them.",
          .options = {&kPrint, &kDelimiter, &kPath, &kFileName, &kRowsBeforePause, &kPause, &kEncoding},
          .make = [](const job::Options& options, const Context& /*context*/) {
            return std::make_unique<StreamSink>(options);
          }};
}

}  // namespace sluice::stream
