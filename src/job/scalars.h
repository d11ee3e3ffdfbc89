#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sluice::job {

// Each takes the whole text, apart from blanks around it.
std::optional<int64_t> ParseWholeNumber(std::string_view text);
std::optional<double> ParseNumber(std::string_view text);
std::optional<bool> ParseBool(std::string_view text);

// "1048576", "512k", "1.5g", "64 MiB". Units count in 1024s; a bare number counts in `bare_unit` bytes.
std::optional<int64_t> ParseByteSize(std::string_view text, int64_t bare_unit = 1);

}  // namespace sluice::job
