#include "connectors/files/read/text_source.h"

#include <arrow/filesystem/filesystem.h>
#include <arrow/util/uri.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>

#include "base/arrow_status.h"
#include "base/log.h"
#include "base/text.h"
#include "connectors/files/read/listing.h"
#include "formats/text/first_records.h"
#include "formats/text/text_decoder.h"

namespace sluice::files {
namespace {

using formats::RecordCutter;
using formats::TextChunk;
using formats::TextLayout;

constexpr Logger kLog{"FileReader"};
constexpr int64_t kMaxValuesInBatch = 1 << 20;

RecordCutter OpenFile(storage::Storage& storage, const SourceFile& file, const TextLayout& layout) {
  return {layout, Unwrap(storage.files().OpenInputStream(file.path)), storage.Url(file.path), file.size};
}

Split MakeSplit(std::span<const SourceFile> files) {
  nlohmann::json data = nlohmann::json::array();
  // Escaped, since a file's name need not be UTF-8.
  for (const SourceFile& file : files) data.push_back({arrow::util::UriEscape(file.path), file.size});
  std::string label = files.empty() ? "no files" : Excerpt(files[0].path, 200);
  if (files.size() > 1) label += fmt::format(" and {} more", files.size() - 1);
  return {.label = std::move(label), .data = data.dump()};
}

std::vector<SourceFile> FilesOf(const Split& split) {
  std::vector<SourceFile> files;
  for (const nlohmann::json& file : nlohmann::json::parse(split.data)) {
    files.push_back({arrow::util::UriUnescape(file[0].get<std::string>()), file[1].get<int64_t>()});
  }
  return files;
}

// At most `count` runs of files, of about equal size. Few splits mean few files in the target.
std::vector<Split> MakeSplits(std::span<const SourceFile> files, int count) {
  int64_t bytes_left = 0;
  for (const SourceFile& file : files) bytes_left += file.size;
  std::vector<Split> splits;
  do {
    const int64_t share = bytes_left / (count - std::ssize(splits));
    size_t taken = 0;
    int64_t bytes = 0;
    while (taken < files.size() && (taken == 0 || bytes + files[taken].size / 2 <= share))
      bytes += files[taken++].size;
    splits.push_back(MakeSplit(files.first(taken)));
    files = files.subspan(taken);
    bytes_left -= bytes;
  } while (!files.empty());
  return splits;
}

class TextReader final : public Reader {
 public:
  TextReader(storage::Storage& storage, std::vector<SourceFile> files, const TextLayout& layout,
             const formats::TextDecoder& decoder, BatchSize size)
      : storage_(storage), files_(std::move(files)), layout_(layout), decoder_(decoder), size_(size) {}

  std::optional<Fetched> Next() override {
    std::vector<TextChunk> chunks;
    int64_t bytes = 0;
    int64_t lines = 0;
    // Small files share a batch.
    do {
      std::optional<TextChunk> chunk = NextChunk(size_.rows - lines);
      if (!chunk) break;
      bytes += std::ssize(chunk->text);
      lines += chunk->lines;
      chunks.push_back(std::move(*chunk));
    } while (bytes < size_.bytes / 2 && lines < size_.rows && chunks.size() < kMaxChunks);
    if (chunks.empty()) return std::nullopt;

    return Fetched{.bytes = bytes, .decode = [&decoder = decoder_, chunks = std::move(chunks)] {
                     formats::DecodedText text = decoder.Decode(chunks);
                     return Batch{.rows = std::move(text.rows),
                                  .rejects = std::move(text.rejects),
                                  .rows_as_read = std::move(text.rows_as_read),
                                  .locate = [origins = std::move(text.origins)](int64_t row) {
                                    return origins.Locate(row);
                                  }};
                   }};
  }

 private:
  static constexpr size_t kMaxChunks = 256;

  std::optional<TextChunk> NextChunk(int64_t max_records) {
    while (true) {
      if (cutter_) {
        if (std::optional<TextChunk> chunk = cutter_->Next(size_.bytes, max_records)) return chunk;
      }
      if (next_file_ == files_.size()) return std::nullopt;
      cutter_.emplace(OpenFile(storage_, files_[next_file_++], layout_));
    }
  }

  storage::Storage& storage_;
  const std::vector<SourceFile> files_;
  const TextLayout& layout_;
  const formats::TextDecoder& decoder_;
  const BatchSize size_;
  size_t next_file_ = 0;
  std::optional<RecordCutter> cutter_;
};

class TextSource final : public Source {
 public:
  TextSource(TextSourceSpec spec, const Context& context)
      : spec_(std::move(spec)),
        context_(context),
        decoder_(std::in_place, spec_.layout, context.conventions) {}

  ReadPlan Plan() override {
    storage_ = spec_.open_storage();
    const std::vector<SourceFile> files = ListSourceFiles(*storage_, spec_.paths);
    const int width = Inspect(files);
    if (TextLayout& layout = spec_.layout; layout.takes_every_field) {
      for (int i = 0; i < width; ++i) layout.columns.push_back({.name = formats::FieldName(i), .field = i});
      decoder_.emplace(layout, context_.conventions);
    }
    return {.schema = decoder_->schema(),
            .splits = MakeSplits(files, context_.channels),
            .speed_hint = "several files and more channels, since one thread unpacks and decodes each file"};
  }

  std::unique_ptr<Reader> OpenReader(const Split& split, BatchSize size, std::stop_token /*stop*/) override {
    // A short line is padded to the full width, so its bytes do not bound its memory.
    size.rows =
        std::min(size.rows, kMaxValuesInBatch / std::max<int64_t>(std::ssize(spec_.layout.columns), 1));
    return std::make_unique<TextReader>(*storage_, FilesOf(split), spec_.layout, *decoder_, size);
  }

 private:
  // Reads the first records, so that a wrong `compress` or `encoding` shows before the target is touched.
  // Returns how many fields they have, or 0 if there is not even a header.
  int Inspect(const std::vector<SourceFile>& files) const try {
    int header_width = 0;
    for (const SourceFile& file : files) {
      RecordCutter cutter = OpenFile(*storage_, file, spec_.layout);
      const formats::FirstRecords first = formats::InspectFirstRecords(cutter, spec_.layout);
      if (!first.warning.empty()) kLog.Warn("{}", first.warning);
      if (first.width > 0) return first.width;
      header_width = std::max(header_width, first.header_width);
    }
    return header_width;
  } catch (const Error& error) {
    throw Error(error.kind() == ErrorKind::kFatal ? ErrorKind::kBadJob : error.kind(), error.what());
  }

  TextSourceSpec spec_;
  const Context& context_;
  std::optional<formats::TextDecoder> decoder_;
  std::unique_ptr<storage::Storage> storage_;
};

}  // namespace

std::unique_ptr<Source> MakeTextSource(TextSourceSpec spec, const Context& context) {
  return std::make_unique<TextSource>(std::move(spec), context);
}

}  // namespace sluice::files
