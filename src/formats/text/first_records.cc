#include "formats/text/first_records.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "formats/text/tokenizer.h"

namespace sluice::formats {
namespace {

constexpr int64_t kRecords = 100;

struct Shape {
  int fields = 0;
  int filled = 0;
};

void AddShapes(std::string_view text, const Dialect& dialect, std::vector<Shape>& shapes) {
  Tokenizer tokenizer(dialect, text, /*is_whole=*/true);
  while (true) {
    Shape shape;
    const Tokenizer::Found found = tokenizer.Next([&](const RawField& field) {
      ++shape.fields;
      shape.filled += field.text.empty() ? 0 : 1;
    });
    if (found == Tokenizer::Found::kRecord) {
      shapes.push_back(shape);
    } else if (found != Tokenizer::Found::kSkippedLine) {
      return;
    }
  }
}

}  // namespace

FirstRecords InspectFirstRecords(RecordCutter& cutter, const TextLayout& layout) {
  std::vector<Shape> records;
  TextChunk chunk;
  while (std::ssize(records) < kRecords) {
    std::optional<TextChunk> next = cutter.Next(64 << 10, kRecords - std::ssize(records));
    if (!next) break;
    chunk = std::move(*next);
    AddShapes(chunk.text, layout.dialect, records);
  }
  std::vector<Shape> header;
  AddShapes(cutter.header(), layout.dialect, header);

  FirstRecords first{.header_width = header.empty() ? 0 : header[0].fields};
  const auto votes = [&](Shape shape) {
    return std::pair(std::ranges::count(records, shape.fields, &Shape::fields), shape.fields);
  };
  if (!records.empty()) first.width = std::ranges::max(records, {}, votes).fields;
  if (layout.takes_every_field && std::max(first.width, first.header_width) > TextLayout::kMaxFields) {
    Throw(ErrorKind::kBadJob,
          "the records have {} fields, and the limit is {}; check fieldDelimiter and the line ends",
          std::max(first.width, first.header_width), TextLayout::kMaxFields);
  }

  if (!header.empty() && header[0].filled <= 1 && first.width > 1) {
    first.warning = fmt::format(
        "{}: skipHeader drops {}, which looks like a title. If the header comes after it, set `skipLines`",
        chunk.file, Excerpt(Trim(cutter.header())));
  } else if (first.width == 1 && layout.takes_every_field) {
    const std::string hint = DelimiterHint(chunk.text, layout.dialect, std::max<int64_t>(chunk.lines, 1) + 1);
    if (!hint.empty()) first.warning = fmt::format("{}: each line is read as one field{}", chunk.file, hint);
  }
  return first;
}

}  // namespace sluice::formats
