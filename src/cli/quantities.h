#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice::cli {

// "1,234,567"
std::string Grouped(int64_t number);

// "1 row", "1,200 rows"
std::string Counted(int64_t number, std::string_view one, std::string_view many);

// "123B", "253.91KB": DataX's form, in units of 1024.
std::string ByteSize(int64_t bytes);

// "0.42 s", "12.3 s", "4 min 05 s"
std::string Duration(double seconds);

int64_t PerSecond(int64_t amount, double seconds);

}  // namespace sluice::cli
