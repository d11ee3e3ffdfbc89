#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace sluice::sql {

inline constexpr size_t kMaxTables = 100'000;

// Cuts each element at its commas and expands ranges: "a, b_[08-10]" is a, b_08, b_09, b_10.
// Throws kBadJob past kMaxTables.
std::vector<std::string> ExpandTables(const std::vector<std::string>& elements);

}  // namespace sluice::sql
