#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace sluice::formats {

// One block of LZO1X, whose own library is under the GPL. Gives its size, or nothing if it is damaged.
std::optional<size_t> DecompressLzo(std::string_view in, std::span<char> out);

}  // namespace sluice::formats
