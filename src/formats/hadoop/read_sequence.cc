// A SequenceFile as Hive uses it: the key means nothing, and the value is a line of delimited text.
#include <arrow/type_fwd.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/hadoop/container.h"
#include "formats/table/stored_values.h"

namespace sluice::formats::hadoop {
namespace {

constexpr std::string_view kText = "org.apache.hadoop.io.Text";
constexpr std::string_view kBytes = "org.apache.hadoop.io.BytesWritable";
constexpr int64_t kMaxBatchBytes = 16 << 20;

class Values {
 public:
  Values(const FileInput& in, const Header& header, ByteRange range, const TextLayout& layout)
      : header_(header),
        records_(in, header, range, layout.max_record_bytes),
        is_text_(header.value_class == kText) {}

  // Lasts until the next call.
  std::optional<std::string_view> Next() {
    while (left_in_block_ == 0) {
      if (!lengths_.rest().empty() || !block_.rest().empty()) FailDamaged();
      if (!records_.Next()) return std::nullopt;
      if (!header_.has_blocks) return Content(ReadRecord());
      ReadBlock();
    }
    --left_in_block_;
    return Content(block_.Take(lengths_.TakeVarint()));
  }

 private:
  std::string_view ReadRecord() {
    const int64_t size = records_.TakeInt();
    const int64_t key_size = records_.TakeInt();
    records_.Skip(key_size);
    return records_.Unpack(size - key_size, values_);
  }

  void ReadBlock() {
    left_in_block_ = records_.TakeVarint();
    records_.Skip(records_.TakeVarint());  // The keys' lengths,
    records_.Skip(records_.TakeVarint());  // and the keys.
    lengths_ = Bytes(records_.Unpack(records_.TakeVarint(), length_bytes_));
    block_ = Bytes(records_.Unpack(records_.TakeVarint(), values_));
  }

  std::string_view Content(std::string_view serialized) const {
    Bytes bytes(serialized);
    const int64_t size = is_text_ ? bytes.TakeVarint() : bytes.TakeBigEndian(4);
    if (size != std::ssize(bytes.rest())) FailDamaged();
    return bytes.rest();
  }

  const Header& header_;
  Records records_;
  const bool is_text_;
  int64_t left_in_block_ = 0;
  ByteBuffer length_bytes_;
  ByteBuffer values_;
  Bytes lengths_;
  Bytes block_;
};

// Calls `on_field` for each. Line ends are data here, which the tokenizer has no way to say.
void Split(std::string_view line, const Dialect& dialect, auto on_field) {
  for (size_t start = 0, from = 0;;) {
    const size_t end = line.find(dialect.delimiter, from);
    const std::string_view field = line.substr(start, end - start);
    if (end == std::string_view::npos) return on_field(field);
    from = end + dialect.delimiter.size();
    const size_t backslashes =
        dialect.backslash_escapes ? field.size() - (field.find_last_not_of('\\') + 1) : 0;
    if (backslashes % 2 == 1) continue;
    on_field(field);
    start = from;
  }
}

class SequenceScan final : public TableScan {
 public:
  SequenceScan(Values values, const TextLayout& layout, std::vector<int> fields, int width)
      : values_(std::move(values)),
        layout_(layout),
        fields_(std::move(fields)),
        width_(width),
        cells_(utf8_) {
    utf8_.dialect = layout.dialect;
    utf8_.null_marker = layout.null_marker;
    if (!layout.charset.is_utf8()) transcoder_.emplace(layout.charset);
  }

  StoredRows Next(int64_t max_rows) override {
    std::vector<ColumnBuilder> columns;
    columns.reserve(fields_.size());
    while (columns.size() < fields_.size()) columns.emplace_back(arrow::utf8(), max_rows);
    StoredRows rows;
    for (int64_t bytes = 0; rows.count < max_rows && bytes < kMaxBatchBytes;) {
      const std::optional<std::string_view> line = values_.Next();
      if (!line) break;
      if (line->empty() && width_ > 1) continue;
      AddRow(Decode(*line, rows), columns, rows);
      bytes += std::ssize(*line);
      ++rows.count;
    }
    for (ColumnBuilder& column : columns) rows.columns.push_back(CheckValues(column.Finish()));
    return rows;
  }

 private:
  // Before the line is cut, since half of a GBK character can look like a delimiter.
  std::string_view Decode(std::string_view line, StoredRows& rows) {
    if (!transcoder_) return line;
    decoded_.Clear();
    if (transcoder_->Decode(line, decoded_)) return decoded_.view();
    rows.rejects.push_back({rows.count, Reject::kNoColumn, RejectCode::kBadEncoding,
                            fmt::format("{} is not {} text; set the reader's `encoding` to the file's",
                                        Excerpt(line), layout_.charset.name())});
    return line;
  }

  void AddRow(std::string_view line, std::vector<ColumnBuilder>& columns, StoredRows& rows) {
    int count = 0;
    int next = 0;
    Split(line, layout_.dialect, [&](std::string_view field) {
      if (next < std::ssize(fields_) && fields_[next] == count) {
        cells_.Append(field, next, columns[next], rows.rejects);
        ++next;
      }
      ++count;
    });
    for (; next < std::ssize(fields_); ++next) columns[next].AppendNull();
    if (count == width_ || (count > width_ ? !layout_.takes_every_field : layout_.pads_short_lines)) return;
    rows.rejects.push_back(
        {rows.count, Reject::kNoColumn, RejectCode::kMalformedRow,
         fmt::format("the record has {} of {} fields: {}{}", count, width_, Excerpt(line, 1000),
                     count < width_ ? DelimiterHint(line, layout_.dialect, width_) : "")});
  }

  Values values_;
  const TextLayout& layout_;
  const std::vector<int> fields_;
  const int width_;
  TextLayout utf8_;
  TextCells cells_;
  std::optional<convert::Transcoder> transcoder_;
  ByteBuffer decoded_;
};

class SequenceFile final : public TableFile {
 public:
  SequenceFile(FileInput in, const TextLayout& layout)
      : in_(std::move(in)), layout_(layout), header_(ReadHeader(in_)) {
    if (header_.value_class != kText && header_.value_class != kBytes) {
      Throw(ErrorKind::kFatal, "its values are {}; Sluice reads Text and BytesWritable",
            Excerpt(header_.value_class));
    }
    int width = 0;
    for (const TextColumn& column : layout.columns) width = std::max(width, column.field.value_or(-1) + 1);
    if (width == 0 && layout.takes_every_field) {
      Values values(in_, header_, {}, layout);
      std::optional<std::string_view> line = values.Next();
      while (line && line->empty()) line = values.Next();
      if (line) Split(*line, layout.dialect, [&](std::string_view) { ++width; });
      if (width > TextLayout::kMaxFields)
        Throw(ErrorKind::kFatal, "it has more than {} fields", TextLayout::kMaxFields);
    }
    fields_.resize(std::max(width, 1), {.type = arrow::utf8()});
  }

  const std::vector<StoredField>& fields() const override { return fields_; }
  bool has_rows() const override { return header_.size < header_.file_size; }
  int64_t Boundary(int64_t offset) override { return FindSync(in_, header_, offset); }

  std::unique_ptr<TableScan> Scan(ByteRange range, const std::vector<int>& fields) override {
    return std::make_unique<SequenceScan>(Values(in_, header_, range, layout_), layout_, fields,
                                          static_cast<int>(fields_.size()));
  }

 private:
  const FileInput in_;
  const TextLayout& layout_;
  const Header header_;
  std::vector<StoredField> fields_;
};

}  // namespace
}  // namespace sluice::formats::hadoop

namespace sluice::formats {

std::unique_ptr<TableFile> OpenSequenceFile(FileInput in, const TextLayout& layout) {
  return std::make_unique<hadoop::SequenceFile>(std::move(in), layout);
}

}  // namespace sluice::formats
