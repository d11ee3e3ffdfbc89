#include "job/json_lexer.h"

#include <unicode/unistr.h>
#include <unicode/utf16.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "job/text_file.h"

namespace sluice::job {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool IsOneOf(char c, std::string_view set) { return set.contains(c); }
bool IsContinuation(char c) { return (c & 0xC0) == 0x80; }
bool IsWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || IsOneOf(c, "_$.+-");
}

}  // namespace

Lexer::Lexer(std::string text, std::string file, const Variables* variables, VariableNames* unset)
    : text_(std::move(text)), file_(std::move(file)), variables_(variables), unset_(unset) {
  if (text_.starts_with(kByteOrderMark)) at_ = kByteOrderMark.size();
}

Token Lexer::Next() {
  while (true) {
    if (pasted_) {
      if (Token token = pasted_->Next(); token.kind != Token::Kind::kEnd) return token;
      pasted_.reset();
    }
    SkipBlanksAndComments();
    Token token{.place = Place()};
    if (AtEnd()) return token;

    const char c = text_[at_];
    if (IsOneOf(c, "{}[]:,")) {
      token.kind = Token::Kind::kPunctuation;
      token.text = c;
      Advance(1);
    } else if (IsOneOf(c, "\"'")) {
      ReadString(token);
    } else if (!IsWordCharacter(c)) {
      const std::string_view rest = Rest();
      const std::string_view character(rest.begin(),
                                       std::find_if_not(rest.begin() + 1, rest.end(), IsContinuation));
      Fail(c == '#' ? "a comment starts with // or /*, not with #"
                    : fmt::format("unexpected character {} outside quotes", Excerpt(character)));
    } else if (ReadWord(token)) {
      pasted_ = std::make_unique<Lexer>(std::move(token.text), "", nullptr);
      pasted_->fixed_place_ = token.place + " (in the variable's value)";
      continue;
    }
    return token;
  }
}

void Lexer::Advance(size_t bytes) {
  for (const char c : Rest().substr(0, bytes)) {
    ++at_;
    if (c == '\n' || (c == '\r' && !Rest().starts_with('\n'))) {
      ++line_;
      column_ = 1;
    } else if (!IsContinuation(c)) {
      ++column_;
    }
  }
}

std::string Lexer::Place() const {
  return fixed_place_.empty() ? fmt::format("{}:{}:{}", file_, line_, column_) : fixed_place_;
}

void Lexer::Fail(std::string_view problem) const { Throw(ErrorKind::kBadJob, "{}: {}", Place(), problem); }

void Lexer::SkipBlanksAndComments() {
  while (!AtEnd()) {
    if (IsOneOf(text_[at_], " \t\n\r\f\b")) {
      Advance(1);
    } else if (Rest().starts_with("//")) {
      Advance(Rest().find_first_of("\r\n"));
    } else if (Rest().starts_with("/*")) {
      const size_t end = Rest().find("*/", 2);
      if (end == std::string_view::npos) Fail("this comment has no closing */");
      Advance(end + 2);
    } else {
      return;
    }
  }
}

void Lexer::ReadString(Token& token) {
  token.kind = Token::Kind::kString;
  const char quote = text_[at_];
  Advance(1);
  while (!AtEnd()) {
    const char c = text_[at_];
    if (c == quote) return Advance(1);
    if (c == '\\') {
      ReadEscape(token.text);
    } else if (c == '$' && variables_ != nullptr) {
      ReadVariable(token);
    } else {
      token.text += c;
      Advance(1);
    }
  }
  Throw(ErrorKind::kBadJob, "{}: this string has no closing quote, or an earlier one lacks its own",
        token.place);
}

void Lexer::ReadEscape(std::string& out) {
  constexpr std::string_view kLetters = "btnvfFr";
  constexpr std::string_view kControls = "\b\t\n\v\f\f\r";
  const char c = Rest().size() > 1 ? Rest()[1] : '\0';
  if (c == 'u' || c == 'x') {
    char32_t code = ReadHex(c == 'u' ? 4 : 2);
    if (U16_IS_LEAD(code) && Rest().starts_with("\\u")) {
      const char32_t trail = ReadHex(4);
      if (U16_IS_TRAIL(trail)) code = U16_GET_SUPPLEMENTARY(code, trail);
    }
    if (U_IS_SURROGATE(code)) Fail("the \\u escape before this is half of a character");
    icu::UnicodeString(static_cast<UChar32>(code)).toUTF8String(out);
    return;
  }
  if (kLetters.contains(c)) {
    out += kControls[kLetters.find(c)];
  } else if (c >= '0' && c <= '7') {
    out += static_cast<char>(c - '0');
  } else if (IsOneOf(c, "\"'\\/.#&[]@()")) {
    out += c;
  } else {
    Fail(R"(unknown escape; write a backslash twice, as in "\\N")");
  }
  Advance(2);
}

char32_t Lexer::ReadHex(size_t digits) {
  const std::string_view hex = Rest().substr(2, digits);
  uint32_t code = 0;
  if (hex.size() != digits || std::from_chars(hex.begin(), hex.end(), code, 16).ptr != hex.end()) {
    Fail(fmt::format("this escape needs {} hexadecimal digits; write a plain backslash twice", digits));
  }
  Advance(2 + digits);
  return code;
}

// Returns whether a variable was filled in.
bool Lexer::ReadWord(Token& token) {
  token.kind = Token::Kind::kWord;
  bool substituted = false;
  while (!AtEnd() && IsWordCharacter(text_[at_])) {
    if (text_[at_] == '$' && variables_ != nullptr) {
      substituted |= ReadVariable(token);
    } else {
      token.text += text_[at_];
      Advance(1);
    }
  }
  if (unset_ == nullptr || token.undefined.empty()) return substituted;
  token.kind = Token::Kind::kString;
  return false;
}

// Returns whether it has a value.
bool Lexer::ReadVariable(Token& token) {
  Reference reference;
  try {
    reference = ResolveReference(Rest(), *variables_, unset_);
  } catch (const Error& error) {
    Fail(error.what());
  }
  const std::string_view written = Rest().substr(0, reference.length);
  if (reference.value) {
    substituted_bytes_ += reference.value->size();
    if (substituted_bytes_ > kMaxTextBytes) {
      Fail(fmt::format("the variables add more than the limit of {} MiB", kMaxTextBytes >> 20));
    }
    token.text += *reference.value;
  } else {
    token.text += written;
    const bool is_name = written.size() > 1 && std::isdigit(static_cast<unsigned char>(written[1])) == 0;
    if (is_name && token.undefined.empty()) token.undefined = written;
  }
  Advance(reference.length);
  return reference.value.has_value();
}

}  // namespace sluice::job
