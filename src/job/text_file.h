#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sluice::job {

// The most that a job file may hold, and the most that its variables may add to it.
inline constexpr size_t kMaxTextBytes = 4 << 20;

struct Decoded {
  std::string text;  // UTF-8, up to the first byte that is not of the encoding.
  bool complete = false;
};

// Throws kBadJob for an encoding that does not exist.
Decoded Decode(std::string_view bytes, const std::string& encoding);

// A whole file as UTF-8. `remedy` ends the error for bytes that are not of the encoding.
std::string ReadTextFile(const std::string& path, const std::string& encoding, std::string_view remedy);

}  // namespace sluice::job
