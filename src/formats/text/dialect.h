#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace sluice::formats {

// How delimited text is cut into records and fields. The defaults are those of DataX's CSV reader.
// Single characters are ASCII, and differ from each other and from the delimiter's bytes.
struct Dialect {
  enum class CarriageReturn { kEndsLine, kOnlyBeforeLineFeed, kIsData };

  // As Hive reads it: nothing but delimiters and line ends means anything.
  static Dialect Hive(std::string delimiter) {
    return {.delimiter = std::move(delimiter),
            .carriage_return = CarriageReturn::kOnlyBeforeLineFeed,
            .quote = std::nullopt,
            .trim = false,
            .skip_empty_lines = false};
  }

  std::string delimiter = ",";  // Not empty.
  char line_end = '\n';
  CarriageReturn carriage_return = CarriageReturn::kEndsLine;  // kIsData unless `line_end` is LF.
  std::optional<char> quote = '"';
  // In quoted fields, in place of doubled quotes. Without a quote character, in every field.
  bool backslash_escapes = false;
  std::optional<char> comment;
  bool trim = true;  // Spaces and tabs round a field, outside its quotes.
  bool skip_empty_lines = true;
  bool skip_empty_rows = false;  // Lines of nothing but delimiters, as spreadsheets write them.
};

// A clause for the end of a message, if another usual delimiter would cut `text` into so many fields.
std::string DelimiterHint(std::string_view text, const Dialect& dialect, int64_t fields);

}  // namespace sluice::formats
