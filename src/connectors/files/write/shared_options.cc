#include "connectors/files/write/shared_options.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/text.h"
#include "connectors/files/publish/directory.h"

namespace sluice::files {

using formats::TextSettings;
using job::Option;
using enum job::OptionType;

const Option kOutputDelimiter{
    .name = "fieldDelimiter",
    .help =
        "What separates the fields of text. hdfswriter needs it for text and csv; elsewhere it is a "
        "comma by default."};
const Option kParquetCodec{.name = "parquetCompress",
                           .parameters = {"ndi.spark.spark-conf.spark.sql.parquet.compression.codec"},
                           .help = "Overrides `compress` for Parquet only."};
const Option kParquetUtc{
    .name = "parquetUtcTimestamp",
    .type = kBool,
    .help = "Stores a Parquet timestamp's wall-clock time as it is, not as an instant in the job's zone."};
const Option kOnDelimiter{
    .name = "onDelimiter",
    .default_value = "dirty",
    .choices = {"dirty", "escape", "space"},
    .parameters = {"target.onDelimiter"},
    .help =
        "What a delimiter or line break inside a value of unquoted text does: makes the row dirty, is "
        "escaped with a backslash, or becomes a space."};
const Option kWriteMode{
    .name = "writeMode",
    .required = true,
    .choices = {"append", "nonConflict", "truncate"},
    .help =
        "Whether existing files of this `fileName` stay, fail the job, or are replaced once the new "
        "ones are complete."};

namespace {

// File systems allow 255 bytes, and the id, the extension and the staging prefix need the rest.
constexpr size_t kMaxFileNameBytes = 180;

const Option kPath{.name = "path", .required = true, .help = "The target directory, created if missing."};
const Option kFileName{.name = "fileName",
                       .required = true,
                       .help = "How the files' names start: each is `<fileName>__<uuid>`."};
const Option kEncoding{.name = "encoding", .default_value = "UTF-8", .help = "The charset of text files."};
const Option kLineDelimiter{.name = "lineDelimiter", .help = "What ends a row of text; by default LF."};
const Option kHeader{
    .name = "header", .type = kStringList, .help = "Column names for the first line of every text file."};

const Option kQuote{.name = "textQualifier", .default_value = "\"", .help = "The quote character."};
const Option kUseQuotes{.name = "useTextQualifier",
                        .type = kBool,
                        .default_value = "true",
                        .help = "Whether values are quoted where they need it."};
const Option kForceQuotes{.name = "forceQualifier", .type = kBool, .help = "Quotes every value."};
const Option kEscapeMode{.name = "escapeMode",
                         .type = kInteger,
                         .default_value = "1",
                         .help = "1 doubles a quote inside a value; 2 puts a backslash before it."};
const Option kCsvDelimiter{.name = "delimiter", .help = "Overrides `fieldDelimiter`."};
const Option kRecordDelimiter{.name = "recordDelimiter", .help = "Overrides `lineDelimiter`."};
const Option kComment{
    .name = "comment", .default_value = "#", .help = "A first field that starts with this is quoted."};
const Option kCsvConfig{.name = "csvWriterConfig",
                        .type = kObject,
                        .children = {&kQuote, &kUseQuotes, &kForceQuotes, &kEscapeMode, &kCsvDelimiter,
                                     &kRecordDelimiter, &kComment},
                        .help = "The details of csv output."};

void ReadDelimiter(const job::Options& options, const Option& option, std::string& delimiter) {
  if (!options.Has(option)) return;
  delimiter = options.String(option);
  if (delimiter.empty()) options.Fail(option, "must not be empty");
}

char ReadCharacter(const job::Options& options, const Option& option) {
  const std::string text = options.String(option);
  if (text.size() != 1) options.Fail(option, fmt::format("{} is not one ASCII character", Excerpt(text)));
  return text[0];
}

void ReadCsvConfig(const job::Options& csv, TextSettings& settings) {
  settings.quote = ReadCharacter(csv, kQuote);
  settings.comment = ReadCharacter(csv, kComment);
  settings.use_quotes = csv.Bool(kUseQuotes);
  settings.force_quotes = csv.Bool(kForceQuotes);
  const int64_t escape_mode = csv.Integer(kEscapeMode);
  if (escape_mode != 1 && escape_mode != 2) csv.Fail(kEscapeMode, "must be 1 (doubled) or 2 (backslash)");
  settings.backslash_escapes = escape_mode == 2;
  ReadDelimiter(csv, kCsvDelimiter, settings.field_delimiter);
  ReadDelimiter(csv, kRecordDelimiter, settings.line_delimiter);
}

std::string ReadDirectory(const job::Options& options, bool from_working_directory) {
  const std::string path = options.String(kPath);
  if (path.contains('\0')) options.Fail(kPath, "must not hold a NUL character");
  if (path.contains("://")) options.Fail(kPath, fmt::format("{} must be a path, not a URL", Excerpt(path)));
  if (!from_working_directory && (!path.starts_with('/') || path.find_first_of("*?") != std::string::npos)) {
    options.Fail(kPath, fmt::format("{} must be an absolute path without * or ?", Excerpt(path)));
  }
  std::string normal = std::filesystem::absolute(path).lexically_normal();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal;
}

std::string ReadFileName(const job::Options& options) {
  std::string name = options.String(kFileName);
  if (name.contains('/') || name.contains('\0')) {
    options.Fail(kFileName, fmt::format("{} is not a plain name; put directories in path", Excerpt(name)));
  }
  if (name.starts_with(kHiddenPrefix)) {
    options.Fail(kFileName, fmt::format("names that start with {} are Sluice's own", kHiddenPrefix));
  }
  if (name.size() > kMaxFileNameBytes) {
    options.Fail(kFileName, fmt::format("is longer than {} bytes", kMaxFileNameBytes));
  }
  return name;
}

}  // namespace

job::OptionList DestinationOptions() { return {&kPath, &kFileName, &kWriteMode}; }

WriteMode ReadWriteMode(const job::Options& options) {
  const std::string mode = options.String(kWriteMode);
  if (mode == "nonConflict") return WriteMode::kNonConflict;
  return mode == "truncate" ? WriteMode::kTruncate : WriteMode::kAppend;
}

Destination ReadDestination(const job::Options& options, bool from_working_directory) {
  return {.directory = ReadDirectory(options, from_working_directory),
          .file_name = ReadFileName(options),
          .mode = ReadWriteMode(options)};
}

job::OptionList TextOptions() {
  return {&kOutputDelimiter, &kLineDelimiter, &kEncoding, &kHeader, &kOnDelimiter, &kCsvConfig};
}

TextSettings ReadTextSettings(const job::Options& options, TextSettings::Style style) {
  TextSettings settings{.style = style, .header = options.Strings(kHeader)};
  if (const std::string encoding = options.String(kEncoding); !Trim(encoding).empty()) {
    settings.encoding = Trim(encoding);
  }
  ReadDelimiter(options, kOutputDelimiter, settings.field_delimiter);
  ReadDelimiter(options, kLineDelimiter, settings.line_delimiter);
  const std::string on_delimiter = options.String(kOnDelimiter);
  if (on_delimiter == "escape") settings.on_delimiter = TextSettings::OnDelimiter::kEscape;
  if (on_delimiter == "space") settings.on_delimiter = TextSettings::OnDelimiter::kSpace;
  if (style == TextSettings::Style::kCsv) ReadCsvConfig(options.Object(kCsvConfig), settings);
  return settings;
}

}  // namespace sluice::files
