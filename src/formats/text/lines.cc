#include "formats/text/lines.h"

#include <arrow/array/array_binary.h>
#include <arrow/util/bit_util.h>
#include <fmt/format.h>

#include <cstring>
#include <numeric>
#include <string_view>

#include "base/text.h"

namespace sluice::formats {
namespace {

// Most fields are short, and a copy of fixed size is much faster than one of their own size.
constexpr int64_t kShortCopy = 32;

// Bytes with enough room after them for a short copy.
class Padded {
 public:
  explicit Padded(const std::string& text)
      : bytes_(text + std::string(kShortCopy, '\0')), size_(text.size()) {}

  const char* data() const { return bytes_.data(); }
  int64_t size() const { return size_; }

 private:
  std::string bytes_;
  int64_t size_;
};

[[gnu::always_inline]] inline char* Copy(char* out, const char* bytes, int64_t size, bool padded = true) {
  if (size <= kShortCopy && padded) [[likely]] {
    std::memcpy(out, bytes, kShortCopy);
  } else if (size > 0) {
    std::memcpy(out, bytes, size);
  }
  return out + size;
}

struct Fields {
  explicit Fields(const arrow::StringArray& column)
      : offsets(column.raw_value_offsets()),
        bytes(reinterpret_cast<const char*>(column.raw_data())),
        last_padded(column.value_data() ? column.value_data()->size() - kShortCopy : -1),
        validity(column.null_count() > 0 ? column.null_bitmap_data() : nullptr),
        first_bit(column.offset()) {}

  bool IsNull(int64_t row) const {
    return validity != nullptr && !arrow::bit_util::GetBit(validity, first_bit + row);
  }

  const int32_t* offsets;
  const char* bytes;
  int64_t last_padded;
  const uint8_t* validity;
  int64_t first_bit;
};

Lines JoinUtf8(std::span<const FieldStyle::Column> columns, const RowLayout& layout,
               std::span<const int64_t> rows) {
  const Padded start(layout.start);
  const Padded between(layout.between);
  const Padded end(layout.end);
  const Padded null(layout.null);
  std::vector<Fields> fields;
  int64_t room = std::ssize(rows) * (start.size() + between.size() * std::ssize(columns) + end.size());
  for (const auto& column : columns) {
    fields.emplace_back(*column);
    room += column->total_values_length() + column->null_count() * null.size();
  }

  Lines lines{.ends = std::vector<int64_t>(rows.size())};
  char* const begin = lines.bytes.Reserve(room + kShortCopy);
  char* out = begin;
  for (size_t i = 0; i < rows.size(); ++i) {
    const int64_t row = rows[i];
    out = Copy(out, start.data(), start.size());
    for (const Fields& column : fields) {
      if (column.IsNull(row)) {
        out = Copy(out, null.data(), null.size());
      } else {
        const int32_t at = column.offsets[row];
        out = Copy(out, column.bytes + at, column.offsets[row + 1] - at, at <= column.last_padded);
      }
      out = Copy(out, between.data(), between.size());
    }
    out = Copy(out - between.size(), end.data(), end.size());
    lines.ends[i] = out - begin;
  }
  lines.bytes.Advance(out - begin);
  return lines;
}

Reject Unencodable(std::span<const FieldStyle::Column> columns, int64_t row, const convert::Charset& charset,
                   convert::Transcoder& transcoder) {
  ByteBuffer scratch;
  int column = 0;
  while (column + 1 < std::ssize(columns) &&
         (columns[column]->IsNull(row) || transcoder.Encode(columns[column]->GetView(row), scratch))) {
    ++column;
  }
  return {row, column, RejectCode::kBadEncoding,
          fmt::format("{} has a character that {} lacks; set the writer's encoding to UTF-8 or GB18030",
                      Excerpt(columns[column]->GetView(row)), charset.name())};
}

}  // namespace

Lines JoinLines(std::span<const FieldStyle::Column> columns, const RowLayout& layout,
                const convert::Charset& charset, std::vector<Reject>& rejects) {
  constexpr int64_t kRejected = -1;
  std::vector<int64_t> rows(columns.front()->length());
  std::ranges::iota(rows, 0);
  for (const Reject& reject : rejects) rows[reject.row] = kRejected;
  std::erase(rows, kRejected);

  Lines utf8 = JoinUtf8(columns, layout, rows);
  if (charset.is_utf8()) return utf8;

  convert::Transcoder transcoder(charset);
  const size_t mark = ByteOrderMark(charset).size();
  Lines lines;
  ByteBuffer line;
  for (int64_t i = 0, start = 0; i < std::ssize(rows); start = utf8.ends[i++]) {
    line.Clear();
    if (transcoder.Encode(utf8.bytes.view().substr(start, utf8.ends[i] - start), line)) {
      lines.bytes.Append(line.view().substr(mark));
      lines.ends.push_back(lines.bytes.size());
    } else {
      rejects.push_back(Unencodable(columns, rows[i], charset, transcoder));
    }
  }
  return lines;
}

std::string ByteOrderMark(const convert::Charset& charset) {
  convert::Transcoder transcoder(charset);
  ByteBuffer once;
  ByteBuffer twice;
  if (!transcoder.Encode("1", once) || !transcoder.Encode("11", twice)) return "";
  return std::string(once.view().substr(0, 2 * once.size() - twice.size()));
}

}  // namespace sluice::formats
