#include "connectors/files/read/read_format.h"

#include "base/text.h"
#include "connectors/files/read/text_options.h"

namespace sluice::files {
namespace {

using formats::FileType;
using job::Option;
using enum job::OptionType;

const Option kUtcTimestamp{
    .name = "parquetUtcTimestamp",
    .type = kBool,
    .help = "Takes INT96 as the wall-clock time that is stored, and not as an instant."};
const Option kByName{
    .name = "supportAddMiddleColumn",
    .type = kBool,
    .help = "Finds the columns of ORC and Parquet by `name`. One that a file lacks is NULL."};
const Option kIgnoreIndex{
    .name = "ignoreIndex", .type = kStringList, .help = "Indexes of Parquet columns to read as NULL."};
const Option kParquetSchema{
    .name = "parquetSchema", .type = kNoEffect, .help = "Each file's own schema is used."};
const Option kPrintErrors{
    .name = "printNullValueException", .type = kNoEffect, .help = "No error turns into NULL."};
const Option kPartitions{
    .name = "hivePartitionColumn",
    .type = kNoEffect,
    .help =
        "Adds nothing to the row, as in DataX. A `column` entry with no `index` reads a partition's value."};

FileType TypeOf(std::string_view word) {
  if (word == "orc") return FileType::kOrc;
  if (word == "parquet") return FileType::kParquet;
  if (word == "seq") return FileType::kSequence;
  return word == "rc" ? FileType::kRc : FileType::kText;
}

}  // namespace

job::OptionList ReadFormatOptions() {
  job::OptionList options = TextLayoutOptions();
  options.insert(options.end(),
                 {&kUtcTimestamp, &kByName, &kIgnoreIndex, &kParquetSchema, &kPrintErrors, &kPartitions});
  return options;
}

formats::ReadFormat ParseReadFormat(const job::Options& options, std::string_view file_type) {
  const FileType type = TypeOf(file_type);
  formats::ReadFormat format{
      .type = type,
      .layout =
          type == FileType::kText
              ? ReadTextLayout(options, file_type == "csv" ? formats::Dialect() : formats::Dialect::Hive(","))
              : ReadFieldLayout(options, /*is_delimited=*/type == FileType::kSequence),
      .int96 = options.Bool(kUtcTimestamp) ? formats::Int96::kWallClock : formats::Int96::kInstant,
      .match_by_name = options.Bool(kByName) && (type == FileType::kOrc || type == FileType::kParquet)};

  for (const formats::TextColumn& column : format.layout.columns) {
    if (format.match_by_name && column.field && column.name == formats::FieldName(*column.field)) {
      options.Fail(kByName, "needs a `name` for each column that has an `index`");
    }
  }
  for (const std::string& text : options.Strings(kIgnoreIndex)) {
    const std::optional<int64_t> index = ParseInteger(text);
    if (!index || !std::in_range<int>(*index)) options.Fail(kIgnoreIndex, "must be a list of indexes");
    if (type == FileType::kParquet) format.null_fields.push_back(static_cast<int>(*index));
  }
  return format;
}

}  // namespace sluice::files
