#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/column_builder.h"
#include "convert/date_text.h"

namespace sluice::convert {

// A Java SimpleDateFormat pattern, compiled. Names are English. Unlike Java's it is strict: the whole
// text must match and be a real date, and S is a fraction of a second at any width. Thread-safe.
class DatePattern {
 public:
  // Throws kBadJob for a letter that it does not know or a quote left open.
  explicit DatePattern(std::string_view pattern);

  const std::string& text() const { return text_; }
  bool has_time_of_day() const;
  // Whether text of this shape could be taken for an ISO date of another day, as with yyyy-dd-MM.
  bool ClashesWithIso() const;

  // `micros` count from midnight; `offset` is in seconds east of UTC.
  void Format(int64_t days, int64_t micros, int offset, ByteBuffer& out) const;
  bool Parse(std::string_view text, ParsedTime& time) const;

 private:
  struct Token {
    char letter = 0;  // 0 for literal text.
    int width = 0;
    std::string literal;
    bool abuts_number = false;  // Another number follows at once, so this one has exactly its width.

    bool is_number() const;
  };
  struct Fields;

  static bool TakeField(const Token& token, std::string_view& text, Fields& fields);

  std::string text_;
  std::vector<Token> tokens_;
};

}  // namespace sluice::convert
