#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/text/text_layout.h"
#include "formats/text/utf8_stream.h"

namespace sluice::formats {

// Whole records of one file, in UTF-8. Chunks can be parsed in any order, on any thread.
struct TextChunk {
  std::shared_ptr<arrow::Buffer> owner;
  std::string_view text;
  std::string file;
  int64_t first_line = 1;
  int64_t lines = 0;
  bool starts_data = false;  // Nothing but skipped lines and the header comes before it.
};

// Unpacks and decodes one file, drops its header, and cuts the rest at record ends.
class RecordCutter {
 public:
  // `size_hint` is the file's size, which spares a small file a large buffer.
  RecordCutter(const TextLayout& layout, std::shared_ptr<arrow::io::InputStream> in, std::string file,
               int64_t size_hint);

  // About `bytes` of text and at most `max_records`, or one longer record. Nothing at the file's end.
  // Throws kFatal for a quote that is never closed and for a record past the layout's limit.
  std::optional<TextChunk> Next(int64_t bytes, int64_t max_records);

  // The last header that was dropped.
  const std::string& header() const { return header_; }

 private:
  struct Limit {
    int64_t bytes = 0;
    int64_t records = 0;
  };
  struct Cut {
    int64_t bytes = 0;
    int64_t lines = 0;
  };

  bool StartEntry();
  void ReadMore(int64_t bytes);
  // These come back empty if they need more text.
  Cut CutPreamble();
  Cut CutRecords(Limit limit) const;
  std::optional<Cut> CutAtLastLine(Limit limit) const;
  Cut Walk(const Dialect& dialect, Limit limit) const;
  void CheckRecordSize(int64_t bytes) const;
  int64_t LineAt(const char* at) const;

  const TextLayout& layout_;
  std::unique_ptr<Decompressor> file_;
  int64_t size_hint_;

  std::string entry_;
  std::optional<Utf8Stream> stream_;
  std::shared_ptr<arrow::Buffer> block_;
  std::string_view unread_;  // In `block_`.
  int64_t line_ = 1;
  int64_t lines_to_skip_ = 0;
  bool awaits_header_ = false;
  bool starts_data_ = false;
  std::string header_;
};

}  // namespace sluice::formats
