#include "connectors/files/read/hadoop_glob.h"

#include <re2/re2.h>

#include <algorithm>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace sluice::files {
namespace {

constexpr size_t kMaxAlternatives = 4096;

// Without the first pair of braces, once for each choice in it. Empty if there is no such pair.
std::vector<std::string> ExpandFirstBraces(const std::string& pattern) {
  std::vector<size_t> marks;  // The opening brace and the commas.
  int depth = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\\') ++i;
    if (c == '{') ++depth;
    if ((c == '{' || c == ',') && depth == 1) marks.push_back(i);
    if (c != '}' || depth == 0) continue;
    --depth;
    if (depth > 0) continue;
    marks.push_back(i);
    std::vector<std::string> choices;
    for (size_t m = 1; m < marks.size(); ++m) {
      choices.push_back(pattern.substr(0, marks[0]) +
                        pattern.substr(marks[m - 1] + 1, marks[m] - marks[m - 1] - 1) +
                        pattern.substr(i + 1));
    }
    return choices;
  }
  if (depth > 0)
    Throw(ErrorKind::kBadJob, "a brace in the reader's path is never closed: {}", Excerpt(pattern));
  return {};
}

std::shared_ptr<const RE2> Compile(std::string_view name) {
  std::string expression = "(?s)";
  bool in_set = false;
  for (size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    if (c == '\\' && i + 1 < name.size()) {
      expression += RE2::QuoteMeta(name.substr(++i, 1));
    } else if (c == (in_set ? ']' : '[')) {
      in_set = !in_set;
      expression += c;
    } else if (in_set && (c == '-' || ((c == '!' || c == '^') && name[i - 1] == '['))) {
      expression += c == '-' ? '-' : '^';
    } else if (!in_set && (c == '*' || c == '?')) {
      expression += c == '*' ? "\\C*" : ".";
    } else {
      expression += RE2::QuoteMeta(name.substr(i, 1));
    }
  }
  auto compiled = std::make_shared<const RE2>(expression, RE2::Quiet);
  if (!compiled->ok()) {
    Throw(ErrorKind::kBadJob, "{} in the reader's path is not a valid pattern; check its brackets",
          Excerpt(name));
  }
  return compiled;
}

}  // namespace

HadoopGlob::HadoopGlob(std::string_view pattern) {
  for (std::vector<std::string> pending = {std::string(pattern)}; !pending.empty();) {
    if (alternatives_.size() + pending.size() > kMaxAlternatives) {
      Throw(ErrorKind::kBadJob, "the braces in the reader's path give more than {} choices",
            kMaxAlternatives);
    }
    const std::string next = std::move(pending.back());
    pending.pop_back();
    if (const auto choices = ExpandFirstBraces(next); !choices.empty()) {
      pending.append_range(choices);
      continue;
    }
    auto& names = alternatives_.emplace_back();
    for (const std::string_view name : SplitAt(next, '/')) {
      if (!name.empty()) names.push_back(Compile(name));
    }
  }
}

bool HadoopGlob::Compare(std::string_view path, bool may_be_shorter) const {
  const std::vector<std::string_view> names = SplitAt(path, '/');
  return std::ranges::any_of(alternatives_, [&](const auto& expressions) {
    for (size_t i = 0; i < expressions.size(); ++i) {
      if (i == names.size()) return may_be_shorter;
      if (!RE2::FullMatch(names[i], *expressions[i])) return false;
    }
    return true;
  });
}

}  // namespace sluice::files
