#pragma once

#include <arrow/array/array_binary.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow_status.h"
#include "formats/text/text_decoder.h"

// Reading text as the readers do, for the unit tests and the fuzz target.
namespace sluice::formats {

// A line for each row, "f:LINE [field][field]" or "f:LINE !code"; or only the error that ended the file.
inline std::vector<std::string> ReadText(std::string_view file, TextLayout layout, int fields,
                                         int64_t chunk_bytes) try {
  for (int i = 0; i < fields; ++i) layout.columns.push_back({.name = FieldName(i), .field = i});
  const TextDecoder decoder(layout, {});
  RecordCutter cutter(layout,
                      std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(file)), "f",
                      std::ssize(file));
  std::vector<std::string> rows;
  while (const std::optional<TextChunk> chunk = cutter.Next(chunk_bytes, chunk_bytes)) {
    const DecodedText text = decoder.Decode({&*chunk, 1});
    if (!text.rows->ValidateFull().ok() || !text.rows_as_read->ValidateFull().ok()) std::abort();
    for (int64_t row = 0; row < text.rows->num_rows(); ++row) {
      std::string& line = rows.emplace_back(text.origins.Locate(row) + " ");
      if (const auto reject = std::ranges::find(text.rejects, row, &Reject::row);
          reject != text.rejects.end()) {
        line += fmt::format("!{}", RejectCodeName(reject->code));
        continue;
      }
      for (const auto& column : text.rows->columns()) {
        const auto& values = static_cast<const arrow::StringArray&>(*column);
        line += values.IsNull(row) ? "NULL" : fmt::format("[{}]", values.GetView(row));
      }
    }
  }
  return rows;
} catch (const Error& error) {
  return {error.what()};
}

// Whether any bytes read the same in chunks of any size. Two bytes choose the layout.
inline bool ChunkingChangesNothing(uint8_t flags, uint8_t choices, std::string_view file) {
  const auto flag = [=](int bit) { return (flags >> bit & 1) != 0; };
  const auto carriage_return = static_cast<Dialect::CarriageReturn>(choices % 3);
  const TextLayout layout{.charset = *convert::Charset::Find(choices / 12 % 4 == 3 ? "GBK" : "UTF-8"),
                          .dialect = {.delimiter = std::array{",", "\t", ",,", "¦"}[choices / 3 % 4],
                                      .carriage_return = carriage_return,
                                      .quote = flag(0) ? std::nullopt : std::optional('"'),
                                      .backslash_escapes = flag(1),
                                      .comment = flag(2) ? std::optional('#') : std::nullopt,
                                      .trim = flag(3),
                                      .skip_empty_lines = flag(4),
                                      .skip_empty_rows = choices >= 128},
                          .skip_lines = flag(5) ? 2 : 0,
                          .skip_header = flag(6),
                          .null_marker = flag(7) ? std::optional("") : std::nullopt};
  const std::vector<std::string> whole = ReadText(file, layout, 2, 1 << 20);
  return std::ranges::all_of(std::array{1, 7, 100},
                             [&](int size) { return ReadText(file, layout, 2, size) == whole; });
}

}  // namespace sluice::formats
