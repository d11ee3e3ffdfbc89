#pragma once

#include <cstdint>
#include <string_view>

namespace sluice::job {

// Whole numbers with + - * / and brackets; division truncates. Throws kBadJob for anything else,
// and for a result past a billion.
int64_t EvaluateArithmetic(std::string_view text);

}  // namespace sluice::job
