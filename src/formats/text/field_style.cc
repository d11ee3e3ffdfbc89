#include "formats/text/field_style.h"

#include <arrow/array/array_binary.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/column_builder.h"
#include "base/error.h"
#include "base/text.h"

namespace sluice::formats {
namespace {

using Column = FieldStyle::Column;
using OnDelimiter = TextSettings::OnDelimiter;

class ByteSet {
 public:
  explicit ByteSet(std::string bytes) : bytes_(std::move(bytes)) {
    for (const char byte : bytes_) holds_[static_cast<uint8_t>(byte)] = true;
  }

  bool Holds(char byte) const { return holds_[static_cast<uint8_t>(byte)]; }

  bool OccursIn(std::string_view value) const {
    return std::ranges::any_of(value, [this](char byte) { return Holds(byte); });
  }

  // A few passes of memchr clear most columns as a whole.
  bool OccursIn(const arrow::StringArray& values) const {
    const std::string_view all(reinterpret_cast<const char*>(values.raw_data()) + values.value_offset(0),
                               values.total_values_length());
    return std::ranges::any_of(bytes_, [all](char byte) { return all.contains(byte); });
  }

 private:
  std::string bytes_;
  std::array<bool, 256> holds_{};
};

// `write(row, value, out)` spells the values for which `changes` is true.
template <typename Changes, typename Write>
Column Rewrite(const Column& values, Changes changes, Write write) {
  const int64_t rows = values->length();
  int64_t first = 0;
  while (first < rows && !(changes(values->GetView(first)) && values->IsValid(first))) ++first;
  if (first == rows) return values;

  ColumnBuilder builder(arrow::utf8(), rows, values->total_values_length() + 4 * rows);
  for (int64_t row = 0; row < rows; ++row) {
    const std::string_view value = values->GetView(row);
    if (values->IsNull(row)) {
      builder.AppendNull();
    } else if (row >= first && changes(value)) {
      write(row, value, builder.bytes());
      builder.EndValue();
    } else {
      builder.AppendBytes(value);
    }
  }
  return std::static_pointer_cast<arrow::StringArray>(builder.Finish());
}

// A quote inside is doubled, or else it and a backslash get a backslash.
void AppendQuoted(std::string_view value, char quote, char quote_escape, bool escape_backslash,
                  ByteBuffer& out) {
  char* const start = out.Reserve(2 * std::ssize(value) + 2);
  char* next = start;
  *next++ = quote;
  for (const char byte : value) {
    if (byte == quote) {
      *next++ = quote_escape;
    } else if (byte == '\\' && escape_backslash) {
      *next++ = '\\';
    }
    *next++ = byte;
  }
  *next++ = quote;
  out.Advance(next - start);
}

class PlainStyle final : public FieldStyle {
 public:
  PlainStyle(const TextSettings& settings, OnDelimiter action)
      : field_(settings.field_delimiter),
        line_(settings.line_delimiter),
        action_(action),
        break_action_(settings.on_line_break.value_or(action)),
        advice_(settings.delimiter_advice),
        reserved_(settings.marker_is_reserved ? settings.null_marker : ""),
        // A job that ends its rows with something else does so to keep the line breaks in its values.
        breaks_(line_.find_first_of("\r\n") != std::string::npos ? "\r\n" : ""),
        starts_(breaks_ + field_.front() + line_.front() + (action == OnDelimiter::kEscape ? "\\" : "")) {
    const std::string both = field_ + line_;
    if (action == OnDelimiter::kSpace && both.contains(' ')) {
      Throw(ErrorKind::kBadJob, R"(onDelimiter cannot be "space" with a space in a delimiter; use "escape")");
    }
    if (action == OnDelimiter::kEscape && (both.contains('\\') || starts_.Holds('n') || starts_.Holds('r'))) {
      Throw(
          ErrorKind::kBadJob,
          R"(onDelimiter cannot be "escape" with a delimiter that holds a backslash or starts with n or r)");
    }
  }

  Column Spell(const Column& values, Place place, std::vector<Reject>& rejects) const override {
    Column spelt = values;
    if (starts_.OccursIn(*values)) {
      const std::string_view next = place.ends_row ? line_ : field_;
      spelt = Rewrite(
          values, [this](std::string_view value) { return starts_.OccursIn(value); },
          [&](int64_t row, std::string_view value, ByteBuffer& out) {
            if (!Write(value, next, out)) rejects.push_back({row, place.column, kCode, Reason(value)});
          });
    }
    for (int64_t row = 0; !reserved_.empty() && row < spelt->length(); ++row) {
      if (spelt->GetView(row) != reserved_ || spelt->IsNull(row)) continue;
      rejects.push_back({row, place.column, RejectCode::kRefusedByTarget,
                         Excerpt(reserved_) + " is the table's NULL marker, and would read back as NULL"});
    }
    return spelt;
  }

 private:
  static constexpr RejectCode kCode = RejectCode::kHoldsDelimiter;

  std::string Reason(std::string_view value) const {
    return fmt::format("{} holds a delimiter or a line break, which would split its row; {}", Excerpt(value),
                       advice_);
  }

  // How many bytes at the start of `rest` a reader would take for a delimiter or a line break.
  // With "||" to follow, the last byte of "a|" is one.
  size_t Clash(std::string_view rest, std::string_view next) const {
    for (const std::string_view delimiter : {std::string_view(field_), std::string_view(line_)}) {
      if (rest.starts_with(delimiter)) return delimiter.size();
      if (delimiter.starts_with(rest) && next.starts_with(delimiter.substr(rest.size(), next.size()))) {
        return rest.size();
      }
    }
    return breaks_.contains(rest.front()) ? 1 : 0;
  }

  bool Write(std::string_view rest, std::string_view next, ByteBuffer& out) const {
    while (!rest.empty()) {
      const char byte = rest.front();
      const size_t clash = starts_.Holds(byte) ? Clash(rest, next) : 0;
      const OnDelimiter action = clash > 0 && breaks_.contains(byte) ? break_action_ : action_;
      if (clash > 0 && action == OnDelimiter::kDirty) return false;
      if (clash > 0 && action == OnDelimiter::kSpace) {
        out.AppendValue(' ');
        rest.remove_prefix(clash);
        continue;
      }
      if (action == OnDelimiter::kEscape && (clash > 0 || byte == '\\')) {
        out.AppendValue('\\');
        out.AppendValue(byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte);
      } else {
        out.AppendValue(byte);
      }
      rest.remove_prefix(1);
    }
    return true;
  }

  std::string field_;
  std::string line_;
  OnDelimiter action_;
  OnDelimiter break_action_;
  std::string advice_;
  std::string reserved_;
  std::string breaks_;
  ByteSet starts_;  // The first byte of all that needs a closer look.
};

class CsvStyle final : public FieldStyle {
 public:
  explicit CsvStyle(const TextSettings& settings)
      : settings_(settings),
        special_(std::string{'\r', '\n', settings.quote} + (settings.backslash_escapes ? "\\" : "")),
        starts_(std::string{'\r', '\n', settings.quote, '\\', settings.field_delimiter.front(),
                            settings.line_delimiter.front()}) {
    if ((settings.field_delimiter + settings.line_delimiter + settings.null_marker)
            .contains(settings.quote)) {
      Throw(ErrorKind::kBadJob, "the csv quote {} must not be part of a delimiter or of nullFormat",
            Excerpt({&settings.quote, 1}));
    }
  }

  Column Spell(const Column& values, Place place, std::vector<Reject>& /*rejects*/) const override {
    const bool look_inside = starts_.OccursIn(*values);
    const auto needs_quotes = [&](std::string_view value) {
      if (settings_.force_quotes || value == settings_.null_marker) return true;
      // Readers skip empty lines and comments, and many trim what is not quoted.
      if (value.empty()) return place.column == 0;
      if (place.column == 0 && value.front() == settings_.comment) return true;
      if (IsBlank(value.front()) || IsBlank(value.back())) return true;
      return look_inside && starts_.OccursIn(value) &&
             (special_.OccursIn(value) || Touches(value, settings_.field_delimiter) ||
              Touches(value, settings_.line_delimiter));
    };
    const char quote_escape = settings_.backslash_escapes ? '\\' : settings_.quote;
    return Rewrite(values, needs_quotes, [&](int64_t /*row*/, std::string_view value, ByteBuffer& out) {
      AppendQuoted(value, settings_.quote, quote_escape, settings_.backslash_escapes, out);
    });
  }

 private:
  static bool IsBlank(char byte) { return byte == ' ' || byte == '\t'; }

  // Whether the value holds the delimiter, or ends with the start of it.
  static bool Touches(std::string_view value, std::string_view delimiter) {
    for (size_t length = 1; length < delimiter.size(); ++length) {
      if (value.ends_with(delimiter.substr(0, length))) return true;
    }
    return value.contains(delimiter);
  }

  TextSettings settings_;
  ByteSet special_;
  ByteSet starts_;
};

class SqlStyle final : public FieldStyle {
 public:
  // Backticks round the names mean MySQL, where a backslash in a string is an escape.
  explicit SqlStyle(const TextSettings& settings) : escape_backslash_(settings.sql_quote == "`") {}

  Column Spell(const Column& values, Place /*place*/, std::vector<Reject>& /*rejects*/) const override {
    return Rewrite(
        values, [](std::string_view /*value*/) { return true; },
        [this](int64_t /*row*/, std::string_view value, ByteBuffer& out) {
          AppendQuoted(value, '\'', '\'', escape_backslash_, out);
        });
  }

 private:
  bool escape_backslash_;
};

void CheckDelimiters(const TextSettings& settings) {
  const std::string& field = settings.field_delimiter;
  const std::string& line = settings.line_delimiter;
  if (field.empty() || field.contains(line)) {
    Throw(ErrorKind::kBadJob, "fieldDelimiter {} cannot be told from lineDelimiter {}; choose another",
          Excerpt(field), Excerpt(line));
  }
  if (settings.null_marker.contains(field) || settings.null_marker.contains(line)) {
    Throw(ErrorKind::kBadJob, "nullFormat {} holds a delimiter; choose another",
          Excerpt(settings.null_marker));
  }
}

}  // namespace

std::unique_ptr<FieldStyle> MakeFieldStyle(const TextSettings& settings) {
  if (settings.style == TextSettings::Style::kSql) return std::make_unique<SqlStyle>(settings);
  CheckDelimiters(settings);
  const bool is_csv = settings.style == TextSettings::Style::kCsv;
  if (is_csv && settings.use_quotes) return std::make_unique<CsvStyle>(settings);
  return std::make_unique<PlainStyle>(
      settings, is_csv && settings.backslash_escapes ? OnDelimiter::kEscape : settings.on_delimiter);
}

}  // namespace sluice::formats
