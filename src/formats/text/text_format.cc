#include <arrow/array/array_binary.h>
#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <array>
#include <tuple>
#include <utility>

#include "base/arrow_status.h"
#include "convert/convert.h"
#include "convert/date_pattern.h"
#include "formats/codec_names.h"
#include "formats/compression/stream_compressor.h"
#include "formats/file_encoder.h"
#include "formats/text/field_style.h"
#include "formats/text/lines.h"

namespace sluice::formats {
namespace {

struct Codec {
  std::string_view name;
  std::string_view extension;
  std::unique_ptr<StreamCompressor> (*make)(const EncoderResources&);
};

constexpr std::array<Codec, 3> kCodecs = {{
    {"none", "", nullptr},
    {"gzip", ".gz", MakeGzipCompressor},
    {"bzip2", ".bz2", MakeBzip2Compressor},
}};

convert::Charset FindCharset(const std::string& name) {
  const auto charset = convert::Charset::Find(name);
  if (!charset)
    Throw(ErrorKind::kBadJob, "encoding {} is unknown; use one such as UTF-8 or GBK", Excerpt(name));
  return *charset;
}

RowLayout LayoutOf(const TextSettings& settings) {
  if (settings.style != TextSettings::Style::kSql) {
    return {
        .between = settings.field_delimiter, .end = settings.line_delimiter, .null = settings.null_marker};
  }
  const std::string& quote = settings.sql_quote;
  const auto quoted = [&](const std::string& name) {
    return quote.empty() ? name : quote + ReplaceAll(name, quote, quote + quote) + quote;
  };
  return {.start = fmt::format("INSERT INTO {} ({}) VALUES(", quoted(settings.sql_table),
                               fmt::join(settings.header | std::views::transform(quoted), ",")),
          .between = ",",
          .end = ");" + settings.line_delimiter,
          .null = "NULL"};
}

FieldStyle::Column ColumnOfOne(std::string_view value) {
  ColumnBuilder builder(arrow::utf8());
  builder.AppendBytes(value);
  return std::static_pointer_cast<arrow::StringArray>(builder.Finish());
}

// All that the files of one job share.
struct TextPlan {
  explicit TextPlan(const TextSettings& text)
      : settings(text),
        codec(FindCodec(kCodecs, text.codec, "text")),
        charset(FindCharset(text.encoding)),
        style(MakeFieldStyle(text)),
        layout(LayoutOf(text)),
        preamble(ByteOrderMark(charset)) {
    // Refuses a wrong pattern now, and not once the target has been prepared.
    std::ignore = convert::DatePattern(text.date_pattern);
    EncodeOwnText(layout.start + layout.between + layout.end + layout.null);
    if (text.style == TextSettings::Style::kSql) {
      commit = EncodeOwnText("commit;" + text.line_delimiter);
    } else if (!text.header.empty()) {
      preamble += EncodeHeader();
    }
  }

  Lines Encode(std::vector<FieldStyle::Column> columns, std::vector<Reject>& rejects) const {
    for (int i = 0; i < std::ssize(columns); ++i) {
      columns[i] = style->Spell(columns[i], {.column = i, .ends_row = i + 1 == std::ssize(columns)}, rejects);
    }
    if (settings.style == TextSettings::Style::kCsv && columns.size() == 1) {
      return EncodeLoneField(columns.front(), rejects);
    }
    return JoinLines(columns, layout, charset, rejects);
  }

  // CSV readers pass over a blank line, so a row must not become one.
  Lines EncodeLoneField(const FieldStyle::Column& values, std::vector<Reject>& rejects) const {
    RowLayout lone = layout;
    if (settings.use_quotes && lone.null.empty()) lone.null.assign(2, settings.quote);
    for (int64_t row = 0; row < values->length() && !settings.use_quotes; ++row) {
      if (values->IsNull(row) ? !lone.null.empty() : values->value_length(row) > 0) continue;
      rejects.push_back(
          {row, 0, RejectCode::kHoldsDelimiter,
           "the row would be a blank line, which CSV readers pass over; set useTextQualifier to "
           "true, or write text"});
    }
    return JoinLines({&values, 1}, lone, charset, rejects);
  }

  std::string EncodeOwnText(std::string_view text) const {
    std::vector<Reject> rejects;
    const Lines lines = JoinLines(std::array{ColumnOfOne(text)}, {}, charset, rejects);
    if (!rejects.empty()) {
      Throw(ErrorKind::kBadJob, "a delimiter, name or nullFormat cannot be written: {}",
            rejects.front().reason);
    }
    return std::string(lines.bytes.view());
  }

  std::string EncodeHeader() const {
    std::vector<Reject> rejects;
    const Lines lines =
        Encode({std::from_range, settings.header | std::views::transform(ColumnOfOne)}, rejects);
    if (!rejects.empty()) Throw(ErrorKind::kBadJob, "header cannot be written: {}", rejects.front().reason);
    return std::string(lines.bytes.view());
  }

  TextSettings settings;
  Codec codec;
  convert::Charset charset;
  std::unique_ptr<FieldStyle> style;
  RowLayout layout;
  std::string preamble;
  std::string commit;  // Empty but for SQL.
};

class TextEncoder final : public FileEncoder {
 public:
  TextEncoder(std::shared_ptr<const TextPlan> plan, const arrow::Schema& schema,
              const EncoderResources& resources)
      : plan_(std::move(plan)),
        out_(resources.out),
        compressor_(plan_->codec.make != nullptr ? plan_->codec.make(resources) : nullptr) {
    const TextSettings& settings = plan_->settings;
    for (int column = 0; column < schema.num_fields(); ++column) {
      types_.push_back(schema.field(column)->type());
      converters_.emplace_back(convert::TargetColumn{.name = schema.field(column)->name(),
                                                     .type = arrow::utf8(),
                                                     .type_name = "text",
                                                     .date_pattern = settings.date_pattern,
                                                     .base64 = settings.base64},
                               column, settings.conventions);
    }
  }

  std::any Encode(const std::shared_ptr<arrow::RecordBatch>& rows,
                  std::vector<Reject>& rejects) const override {
    convert::Findings findings;
    std::vector<FieldStyle::Column> columns(converters_.size());
    for (int i = 0; i < std::ssize(columns); ++i) {
      columns[i] = std::static_pointer_cast<arrow::StringArray>(
          converters_[i].Convert(rows->column(i), types_[i], findings));
    }
    Lines lines = plan_->Encode(std::move(columns), findings.rejects);
    rejects.append_range(findings.rejects);
    return Payload{lines.bytes.Finish(), std::move(lines.ends)};
  }

  void Append(const std::any& encoded) override {
    const auto& [bytes, ends] = std::any_cast<const Payload&>(encoded);
    StartOnce();
    int64_t written = 0;
    if (!plan_->commit.empty()) {
      for (const int64_t end : ends) {
        if (++uncommitted_rows_ < plan_->settings.sql_commit_rows) continue;
        Write(arrow::SliceBuffer(bytes, written, end - written));
        written = end;
        Commit();
      }
    }
    Write(arrow::SliceBuffer(bytes, written));
  }

  void Finish() override {
    StartOnce();
    if (uncommitted_rows_ > 0) Commit();
    if (compressor_) compressor_->Finish();
  }

 private:
  struct Payload {
    std::shared_ptr<arrow::Buffer> bytes;
    std::vector<int64_t> row_ends;
  };

  void StartOnce() {
    if (!std::exchange(started_, true)) Write(arrow::Buffer::FromString(plan_->preamble));
  }

  void Commit() {
    Write(arrow::Buffer::FromString(plan_->commit));
    uncommitted_rows_ = 0;
  }

  void Write(const std::shared_ptr<arrow::Buffer>& bytes) {
    if (compressor_) return compressor_->Write(bytes);
    if (bytes->size() > 0) Check(out_->Write(bytes));
  }

  std::shared_ptr<const TextPlan> plan_;
  std::shared_ptr<arrow::io::OutputStream> out_;
  std::unique_ptr<StreamCompressor> compressor_;
  arrow::DataTypeVector types_;
  std::vector<convert::ColumnConverter> converters_;
  bool started_ = false;
  int64_t uncommitted_rows_ = 0;
};

class TextFormat final : public FileFormat {
 public:
  explicit TextFormat(const TextSettings& settings) : plan_(std::make_shared<const TextPlan>(settings)) {}

  std::string extension() const override { return std::string(plan_->codec.extension); }

  std::unique_ptr<FileEncoder> NewFile(const std::shared_ptr<arrow::Schema>& schema,
                                       EncoderResources resources) const override {
    return std::make_unique<TextEncoder>(plan_, *schema, resources);
  }

 private:
  std::shared_ptr<const TextPlan> plan_;
};

}  // namespace

std::unique_ptr<FileFormat> MakeTextFormat(const TextSettings& settings) {
  return std::make_unique<TextFormat>(settings);
}

}  // namespace sluice::formats
