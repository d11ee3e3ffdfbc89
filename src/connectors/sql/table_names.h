#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::sql {

inline constexpr size_t kMaxTables = 100'000;

// Cuts each element at its commas and expands ranges: "a, b_[08-10]" is a, b_08, b_09, b_10.
// Throws kBadJob past kMaxTables.
std::vector<std::string> ExpandTables(const std::vector<std::string>& elements);

// Without the quotes of any database, if it has them.
std::string Unquote(std::string_view name);
// `db`."t" is db and t.
std::vector<std::string> NameParts(std::string_view name);

}  // namespace sluice::sql
