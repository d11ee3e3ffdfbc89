#include "connectors/files/read/text_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace sluice::files {
namespace {

using formats::Dialect;
using formats::TextColumn;
using formats::TextLayout;
using job::Node;
using job::Option;
using job::Options;
using enum job::OptionType;

// DataX's five types come first. It makes every row dirty for the others, whose meaning is plain.
constexpr auto kTypes = std::to_array<std::pair<std::string_view, TextColumn::Type>>({
    {"string", TextColumn::Type::kString},
    {"long", TextColumn::Type::kLong},
    {"double", TextColumn::Type::kDouble},
    {"boolean", TextColumn::Type::kBoolean},
    {"date", TextColumn::Type::kDate},
    {"varchar", TextColumn::Type::kString},
    {"binary", TextColumn::Type::kString},
    {"int", TextColumn::Type::kLong},
    {"integer", TextColumn::Type::kLong},
    {"bigint", TextColumn::Type::kLong},
    {"float", TextColumn::Type::kDouble},
    {"decimal", TextColumn::Type::kDouble},
    {"bool", TextColumn::Type::kBoolean},
    {"datetime", TextColumn::Type::kDate},
    {"timestamp", TextColumn::Type::kDate},
});

std::vector<std::string_view> TypeNames() {
  std::vector<std::string_view> names;
  names.reserve(kTypes.size());
  for (const auto& [name, type] : kTypes) names.push_back(name);
  return names;
}

const Option kIndex{.name = "index", .type = kInteger, .min = 0, .help = "The field to take, from 0."};
const Option kValue{.name = "value", .help = "A constant in place of a field, such as a partition's date."};
const Option kType{.name = "type",
                   .required = true,
                   .choices = TypeNames(),
                   .help = "What the text must be. A `double` keeps its decimal digits exactly."};
const Option kFormat{.name = "format", .help = "A Java pattern for a `date`, such as `dd/MM/yyyy`."};
const Option kName{.name = "name",
                   .help =
                       "What messages call the column. Without `index` and `value`, it takes the value of a "
                       "`name=value` directory in the file's path."};
const Option kColumn{.name = "column",
                     .type = kAny,
                     .children = {&kIndex, &kValue, &kType, &kFormat, &kName},
                     .help = "A list of objects, or `[\"*\"]` (the default) for every field as a string."};

const Option kUseQuote{.name = "useTextQualifier",
                       .type = kBool,
                       .default_value = "true",
                       .help = "Whether a field may be quoted."};
const Option kQuote{.name = "textQualifier", .default_value = "\"", .help = "The quote character."};
const Option kEscapeMode{.name = "escapeMode",
                         .default_value = "1",
                         .choices = {"1", "2"},
                         .help = "1 doubles a quote inside quotes; 2 reads backslash escapes."};
const Option kTrim{.name = "trimWhitespace",
                   .type = kBool,
                   .default_value = "true",
                   .help = "Removes spaces and tabs round unquoted fields."};
const Option kSkipEmpty{
    .name = "skipEmptyRecords", .type = kBool, .default_value = "true", .help = "Passes over empty lines."};
const Option kDelimiter{.name = "delimiter", .help = "Wins over `fieldDelimiter`."};
const Option kRecordDelimiter{.name = "recordDelimiter",
                              .help = "The one character that ends a record, in place of LF, CR and CRLF."};
const Option kUseComments{
    .name = "useComments", .type = kBool, .help = "Passes over lines that start with `comment`."};
const Option kComment{.name = "comment", .default_value = "#", .help = "The comment character."};
const Option kSafetySwitch{.name = "safetySwitch",
                           .type = kBool,
                           .help = "Makes a row dirty if a field has more than 100,000 characters."};
const Option kCaptureRawRecord{.name = "captureRawRecord", .type = kNoEffect, .help = "Changes no data."};
const Option kCaseSensitive{.name = "caseSensitive", .type = kNoEffect, .help = "Changes no data."};
const Option kCsvConfig{
    .name = "csvReaderConfig",
    .type = kObject,
    .children = {&kUseQuote, &kQuote, &kEscapeMode, &kTrim, &kSkipEmpty, &kDelimiter, &kRecordDelimiter,
                 &kUseComments, &kComment, &kSafetySwitch, &kCaptureRawRecord, &kCaseSensitive},
    .help = "How quotes, blanks, line ends and comments are read."};

const Option kFieldDelimiter{.name = "fieldDelimiter",
                             .default_value = ",",
                             .help = "The text between fields. Hive's default is written `\\u0001`."};
const Option kEncoding{.name = "encoding",
                       .default_value = "UTF-8",
                       .help = "The files' character set, such as `GBK`. A byte-order mark wins over it."};
const Option kNullFormat{.name = "nullFormat", .help = "An unquoted field of this text is NULL."};
const Option kSkipHeader{.name = "skipHeader",
                         .type = kBool,
                         .help = "Drops the first record of each file and of each zip entry."};
const Option kSkipLines{.name = "skipLines",
                        .type = kInteger,
                        .default_value = "0",
                        .min = 0,
                        .help = "Lines to drop at the top of each file, such as a title above the header."};
const Option kSkipEmptyRows{
    .name = "skipEmptyRows",
    .type = kBool,
    .help = "Passes over lines of nothing but delimiters, which is how spreadsheets save an empty row."};
const Option kCompress{.name = "compress",
                       .help =
                           "`gzip`, `bzip2`, `zip`, `deflate`, `zstd`, `lzo`, `lzo_deflate`, `hadoop-lz4`, "
                           "`hadoop-snappy` or `framing-snappy`. Never guessed."};
const Option kMaxRecordSize{.name = "maxRecordSize",
                            .type = kByteSize,
                            .default_value = "128m",
                            .min = 1,
                            .help = "A longer record fails the job. At most `512m`."};
const Option kBufferSize{.name = "bufferSize", .type = kNoEffect, .help = "Sluice sizes its own buffers."};

TextColumn ReadColumn(const Options& column, size_t position) {
  TextColumn read{
      .name = column.String(kName),
      .type = std::ranges::find(kTypes, column.String(kType), [](auto type) { return type.first; })->second,
      .constant = column.String(kValue)};
  if (read.type == TextColumn::Type::kDate) read.date_pattern = column.String(kFormat);
  read.is_partition = !column.Has(kIndex) && !column.Has(kValue) && !read.name.empty();
  if (column.Has(kIndex) == column.Has(kValue) && !read.is_partition)
    column.Fail(kIndex, "give exactly one of `index` and `value`, or only the `name` of a partition");
  if (column.Has(kIndex)) {
    if (column.Integer(kIndex) >= TextLayout::kMaxFields) {
      column.Fail(kIndex, fmt::format("must be below {}", TextLayout::kMaxFields));
    }
    read.field = static_cast<int>(column.Integer(kIndex));
  }
  if (read.name.empty())
    read.name = read.field ? formats::FieldName(*read.field) : fmt::format("constant{}", position);
  return read;
}

void ReadColumns(const Options& options, TextLayout& layout) {
  const Node* list = options.Raw(kColumn);
  const auto is_star = [](const Node& node) {
    return node.kind == Node::Kind::kString && Trim(node.text) == "*";
  };
  layout.takes_every_field = list == nullptr || is_star(*list) ||
                             (list->kind == Node::Kind::kList && list->children.size() <= 1 &&
                              std::ranges::all_of(list->children, is_star));
  if (layout.takes_every_field) return;
  const auto is_object = [](const Node& node) { return node.kind == Node::Kind::kObject; };
  if (list->kind != Node::Kind::kList || !std::ranges::all_of(list->children, is_object)) {
    options.Fail(kColumn, R"(must be ["*"], or a list of objects such as {"index": 0, "type": "long"})");
  }
  for (const Node& node : list->children) {
    layout.columns.push_back(ReadColumn(options.Bind(node, kColumn.children), layout.columns.size()));
  }
}

std::string ReadDelimiter(const Options& options, const Option& option) {
  std::string delimiter = options.String(option);
  if (delimiter.empty()) options.Fail(option, "must not be empty");
  if (delimiter.size() > 1 && delimiter.starts_with('\\')) {
    options.Fail(option,
                 fmt::format(R"(is a backslash and then {}; write one backslash, as in "\t" or "\u0001")",
                             Excerpt(delimiter.substr(1))));
  }
  return delimiter;
}

char ReadCharacter(const Options& config, const Option& option) {
  const std::string text = config.String(option);
  if (text.size() != 1) config.Fail(option, "must be one ASCII character");
  return text[0];
}

void ReadCsvConfig(const Options& config, Dialect& dialect) {
  if (config.Has(kDelimiter)) dialect.delimiter = ReadDelimiter(config, kDelimiter);
  dialect.quote = config.Bool(kUseQuote) ? std::optional(ReadCharacter(config, kQuote)) : std::nullopt;
  dialect.backslash_escapes = config.String(kEscapeMode) == "2";
  dialect.trim = config.Bool(kTrim);
  dialect.skip_empty_lines = config.Bool(kSkipEmpty);
  if (config.Bool(kUseComments)) dialect.comment = ReadCharacter(config, kComment);
  if (!config.Has(kRecordDelimiter)) return;
  if (config.String(kRecordDelimiter) == "\r\n") {
    dialect.carriage_return = Dialect::CarriageReturn::kOnlyBeforeLineFeed;
  } else {
    dialect.line_end = ReadCharacter(config, kRecordDelimiter);
    dialect.carriage_return = Dialect::CarriageReturn::kIsData;
  }
}

void CheckCharactersDiffer(const Options& options, const Dialect& dialect) {
  std::string special{dialect.line_end};
  if (dialect.carriage_return != Dialect::CarriageReturn::kIsData) special += '\r';
  if (dialect.quote) special += *dialect.quote;
  if (dialect.comment) special += *dialect.comment;
  if (dialect.backslash_escapes) special += '\\';
  for (const char c : special) {
    if (dialect.delimiter.contains(c) || std::ranges::count(special, c) > 1) {
      options.Fail(kFieldDelimiter,
                   fmt::format("{} has two meanings; the delimiter, line end, quote, comment and "
                               "escape characters must all differ",
                               Excerpt({&c, 1})));
    }
  }
}

}  // namespace

job::OptionList TextLayoutOptions() {
  return {&kColumn,        &kFieldDelimiter, &kEncoding,  &kNullFormat,    &kSkipHeader, &kSkipLines,
          &kSkipEmptyRows, &kCompress,       &kCsvConfig, &kMaxRecordSize, &kBufferSize};
}

TextLayout ReadFieldLayout(const Options& options, bool is_delimited) {
  TextLayout layout{.max_record_bytes = options.Integer(kMaxRecordSize)};
  if (layout.max_record_bytes > TextLayout::kLargestRecordLimit)
    options.Fail(kMaxRecordSize, "may be at most 512m");
  if (const std::string encoding = options.String(kEncoding); !Trim(encoding).empty()) {
    const std::optional<convert::Charset> charset = convert::Charset::Find(encoding);
    if (!charset)
      options.Fail(kEncoding, fmt::format("{} is not a character set; write one such as UTF-8 or GBK",
                                          Excerpt(encoding)));
    layout.charset = *charset;
  }
  if (is_delimited) layout.dialect = Dialect::Hive(ReadDelimiter(options, kFieldDelimiter));
  if (options.Has(kNullFormat)) layout.null_marker = options.String(kNullFormat);
  ReadColumns(options, layout);
  return layout;
}

TextLayout ReadTextLayout(const Options& options, Dialect dialect) {
  TextLayout layout = ReadFieldLayout(options, /*is_delimited=*/false);
  layout.dialect = std::move(dialect);
  layout.skip_lines = options.Integer(kSkipLines);
  layout.skip_header = options.Bool(kSkipHeader);

  const std::string compress(Trim(options.String(kCompress)));
  const std::optional<formats::ReadCodec> codec = formats::FindReadCodec(compress);
  if (!codec) {
    options.Fail(kCompress,
                 fmt::format("Sluice cannot read {}; it reads gzip, bzip2, zip, deflate, zstd, lzo, "
                             "lzo_deflate, hadoop-lz4, hadoop-snappy and "
                             "framing-snappy. Unpack the files first, or have them written with one of those",
                             Excerpt(compress)));
  }
  layout.codec = *codec;

  layout.dialect.delimiter = ReadDelimiter(options, kFieldDelimiter);
  layout.dialect.skip_empty_rows = options.Bool(kSkipEmptyRows);
  const Options config = options.Object(kCsvConfig);
  const bool is_csv = layout.dialect.quote.has_value();
  if (is_csv && options.Has(kCsvConfig)) ReadCsvConfig(config, layout.dialect);
  if (is_csv && config.Bool(kSafetySwitch)) layout.max_field_characters = 100'000;
  CheckCharactersDiffer(options, layout.dialect);
  return layout;
}

}  // namespace sluice::files
