#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "job/variables.h"

namespace sluice::job {

struct Token {
  enum class Kind { kEnd, kPunctuation, kString, kWord };

  bool Is(char punctuation) const { return kind == Kind::kPunctuation && text.front() == punctuation; }

  Kind kind = Kind::kEnd;
  std::string text;
  std::string place;
  std::string undefined;  // The first `$name` in it that was left as written.
};

// Cuts a job file into tokens and fills in its variables, in one pass. In a string a variable's value
// is text; outside it is JSON. A value is never searched for more variables.
class Lexer {
 public:
  // Without `variables`, `$` is an ordinary character. With `unset`, a variable needs no value: it
  // stays as written, and as a string even outside quotes.
  Lexer(std::string text, std::string file, const Variables* variables, VariableNames* unset = nullptr);

  Token Next();

 private:
  bool AtEnd() const { return at_ >= text_.size(); }
  std::string_view Rest() const { return std::string_view(text_).substr(at_); }
  void Advance(size_t bytes);
  std::string Place() const;
  [[noreturn]] void Fail(std::string_view problem) const;

  void SkipBlanksAndComments();
  void ReadString(Token& token);
  void ReadEscape(std::string& out);
  char32_t ReadHex(size_t digits);
  bool ReadWord(Token& token);
  bool ReadVariable(Token& token);

  std::string text_;
  std::string file_;
  const Variables* variables_;
  VariableNames* unset_;
  size_t at_ = 0;
  int line_ = 1;
  int column_ = 1;
  size_t substituted_bytes_ = 0;
  std::string fixed_place_;        // Where the variable stands, if the text is its value.
  std::unique_ptr<Lexer> pasted_;  // Reads the value of an unquoted variable.
};

}  // namespace sluice::job
