#include "formats/text/record_cutter.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "formats/text/tokenizer.h"

namespace sluice::formats {
namespace {

using Found = Tokenizer::Found;

void IgnoreField(const RawField& /*field*/) {}

}  // namespace

RecordCutter::RecordCutter(const TextLayout& layout, std::shared_ptr<arrow::io::InputStream> in,
                           std::string file, int64_t size_hint)
    : layout_(layout),
      file_(OpenDecompressor(layout.codec, std::move(in), std::move(file))),
      size_hint_(size_hint) {}

std::optional<TextChunk> RecordCutter::Next(int64_t bytes, int64_t max_records) {
  while (true) {
    if (unread_.empty() && (!stream_ || stream_->at_end()) && !StartEntry()) return std::nullopt;
    const bool in_preamble = lines_to_skip_ > 0 || awaits_header_;
    // A block is a little more than `bytes`, and far more only after a long record.
    const Cut cut = in_preamble ? CutPreamble() : CutRecords({.bytes = 2 * bytes, .records = max_records});
    if (cut.bytes == 0) {
      ReadMore(bytes);
      continue;
    }
    const std::string_view text = unread_.substr(0, cut.bytes);
    unread_.remove_prefix(cut.bytes);
    line_ += cut.lines;
    if (in_preamble) continue;
    return TextChunk{block_, text, entry_, line_ - cut.lines, cut.lines, std::exchange(starts_data_, false)};
  }
}

bool RecordCutter::StartEntry() {
  std::optional<std::string> entry = file_->NextEntry();
  if (!entry) return false;
  entry_ = std::move(*entry);
  stream_.emplace(*file_, entry_, layout_);
  line_ = 1;
  lines_to_skip_ = layout_.skip_lines;
  awaits_header_ = layout_.skip_header;
  starts_data_ = true;
  return true;
}

void RecordCutter::ReadMore(int64_t bytes) {
  // What is unread is part of one record. Doubling it keeps the work on a long record linear.
  const int64_t kept = std::ssize(unread_);
  CheckRecordSize(kept);
  if (!block_ && layout_.codec == ReadCodec::kNone) bytes = std::min(bytes, size_hint_ + 1);
  const int64_t size = std::min(kept + std::max(bytes, kept), layout_.max_record_bytes + 1);
  ByteBuffer next;
  next.Reserve(size);
  if (kept > 0) next.Append(unread_);
  stream_->Fill(next, size);
  unread_ = next.view();
  block_ = next.Finish();
}

RecordCutter::Cut RecordCutter::CutPreamble() {
  if (lines_to_skip_ == 0) {
    const Cut cut = Walk(layout_.dialect, {.bytes = 1, .records = 1});
    const std::string_view text = unread_.substr(0, cut.bytes);
    if (Tokenizer(layout_.dialect, text, /*is_whole=*/true).Next(IgnoreField) == Found::kRecord) {
      awaits_header_ = false;
      header_ = text;
    }
    return cut;
  }
  Dialect plain_lines = Dialect::Hive(layout_.dialect.delimiter);
  plain_lines.line_end = layout_.dialect.line_end;
  plain_lines.carriage_return = layout_.dialect.carriage_return;
  const Cut cut = Walk(plain_lines, {.bytes = std::ssize(unread_), .records = lines_to_skip_});
  lines_to_skip_ -= cut.lines;
  return cut;
}

RecordCutter::Cut RecordCutter::CutRecords(Limit limit) const {
  const std::optional<Cut> quick = CutAtLastLine(limit);
  return quick ? *quick : Walk(layout_.dialect, limit);
}

// In text without quotes or escapes every line end is a record's end, and no field need be looked at.
std::optional<RecordCutter::Cut> RecordCutter::CutAtLastLine(Limit limit) const {
  const Dialect& dialect = layout_.dialect;
  std::string_view text = unread_.substr(0, std::min(limit.bytes, layout_.max_record_bytes));
  if (text.empty() || (dialect.quote ? text.contains(*dialect.quote) : dialect.backslash_escapes))
    return std::nullopt;
  const auto* last = static_cast<const char*>(memrchr(text.data(), dialect.line_end, text.size()));
  if (last == nullptr) return std::nullopt;
  text = {text.data(), last + 1};
  const int64_t lines = CountLineEnds(text, dialect);
  return lines <= limit.records ? std::optional(Cut{std::ssize(text), lines}) : std::nullopt;
}

RecordCutter::Cut RecordCutter::Walk(const Dialect& dialect, Limit limit) const {
  Tokenizer tokenizer(dialect, unread_, stream_->at_end());
  for (int64_t records = 0; records < limit.records && tokenizer.position() - unread_.data() < limit.bytes;
       ++records) {
    const char* const start = tokenizer.position();
    const Found found = tokenizer.Next(IgnoreField);
    if (found == Found::kEnd) break;
    if (found == Found::kUnclosedQuote) {
      Throw(ErrorKind::kFatal,
            "{0}:{1}: the quote that opens a field on line {1} is never closed. Correct the line; or, if "
            "quotes mean "
            "nothing in this file, set \"csvReaderConfig\": {{\"useTextQualifier\": false}}",
            entry_, LineAt(tokenizer.open_quote()));
    }
    if (tokenizer.position() - start <= layout_.max_record_bytes) continue;
    // It is refused when it comes first, with its own line number.
    if (records > 0) return {start - unread_.data(), LineAt(start) - line_};
    CheckRecordSize(tokenizer.position() - start);
  }
  return {tokenizer.position() - unread_.data(), tokenizer.lines()};
}

void RecordCutter::CheckRecordSize(int64_t bytes) const {
  if (bytes <= layout_.max_record_bytes) return;
  Tokenizer tokenizer(layout_.dialect, unread_, /*is_whole=*/false);
  tokenizer.Next(IgnoreField);
  const std::string cause = tokenizer.open_quote() == nullptr
                                ? "Check the file's line ends"
                                : fmt::format("The quote on line {} is still open: correct that line",
                                              LineAt(tokenizer.open_quote()));
  Throw(ErrorKind::kFatal,
        "{}:{}: the record that starts here is longer than the limit of {} bytes. {}, or raise maxRecordSize",
        entry_, line_, layout_.max_record_bytes, cause);
}

int64_t RecordCutter::LineAt(const char* at) const {
  return line_ + CountLineEnds({unread_.data(), at}, layout_.dialect);
}

}  // namespace sluice::formats
