#pragma once

#include <string>
#include <vector>

#include "job/node.h"
#include "job/variables.h"

namespace sluice::job {

inline constexpr int kMaxDepth = 64;
inline constexpr int kMaxValues = 200'000;

// A bare `$name` that no variable defines, and that stays as written.
struct UndefinedName {
  std::string written;
  std::string key;  // Of the nearest member around it.
  std::string place;
};

struct Document {
  Node root;
  std::vector<UndefinedName> undefined;
};

// Reads all that either of DataX's two JSON parsers reads (docs/job-files.md). `text` is UTF-8.
// An error gives line and column but quotes no value: which of them are secrets is not known yet.
// See Lexer for `unset`.
Document ParseJson(std::string text, std::string file, const Variables* variables = nullptr,
                   VariableNames* unset = nullptr);

}  // namespace sluice::job
