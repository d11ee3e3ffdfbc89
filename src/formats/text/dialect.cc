#include "formats/text/dialect.h"

#include <fmt/format.h>

#include <algorithm>

namespace sluice::formats {

std::string DelimiterHint(std::string_view text, const Dialect& dialect, int64_t fields) {
  for (const std::string_view other : {",", ";", "\t", "|", "\x01"}) {
    if (other == dialect.delimiter || std::ranges::count(text, other[0]) + 1 < fields) continue;
    const std::string spelling = other == "\t" ? "\\t" : other == "\x01" ? "\\u0001" : std::string(other);
    return fmt::format(R"(; it looks as if "fieldDelimiter" should be "{}")", spelling);
  }
  return "";
}

}  // namespace sluice::formats
