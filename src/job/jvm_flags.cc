#include "job/jvm_flags.h"

#include <cctype>
#include <string>
#include <vector>

#include "base/error.h"
#include "job/diagnostics.h"

namespace sluice::job {
namespace {

struct Word {
  std::string text;
  bool shell_would_expand = false;
};

bool StartsExpansion(char c, char next) {
  const bool starts_name = std::isalpha(static_cast<unsigned char>(next)) != 0 || next == '_';
  return c == '`' || (c == '$' && (starts_name || next == '(' || next == '{'));
}

std::vector<Word> SplitWords(std::string_view text, std::string_view flag) {
  std::vector<Word> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    const bool escapes = c == '\\' && next != 0 &&
                         (quote == 0 || (quote == '"' && std::string_view("$`\"\\\n").contains(next)));
    if (escapes && next == '\n') {
      ++i;
      continue;
    }
    if (quote == 0 && std::string_view(" \t\r\n").contains(c)) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (escapes) {
      words.back().text += text[++i];
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else {
      words.back().text += c;
      words.back().shell_would_expand |= quote != '\'' && StartsExpansion(c, next);
    }
  }
  if (quote != 0) {
    Throw(ErrorKind::kBadJob, "{}: a {} quote is not closed; write one that belongs to a value as \\{}", flag,
          quote == '"' ? "double" : "single", quote);
  }
  return words;
}

}  // namespace

void ReadJvmFlags(std::string_view text, std::string_view flag, Variables& variables) {
  std::string name;
  for (const Word& word : SplitWords(text, flag)) {
    if (word.text.empty()) continue;
    // The word is not quoted in the error: it may be the second half of a password.
    if (!word.text.starts_with('-') || word.text == "-") {
      if (name.empty()) Throw(ErrorKind::kBadJob, "{}: expected words of the form -Dname=value", flag);
      Throw(ErrorKind::kBadJob,
            "{0}: a stray word follows -D{1}; quote a value with spaces, as in -D{1}='a b'", flag, name);
    }
    if (!word.text.starts_with("-D")) continue;
    const size_t equals = word.text.find('=');
    name = word.text.substr(2, equals - 2);
    variables[name] = equals == std::string::npos ? "" : word.text.substr(equals + 1);
    if (word.shell_would_expand) {
      WarnAt(flag, name, "the value is taken as written; DataX lets a shell expand the $ or ` in it");
    }
  }
}

}  // namespace sluice::job
