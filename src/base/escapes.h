#pragma once

#include <string>
#include <string_view>

namespace sluice {

// A JSON string. Bytes that are not UTF-8 become U+FFFD, so it is for messages and valid text only.
std::string JsonString(std::string_view text);

// A `%` that starts no escape stays as it is, since people paste passwords into URLs unescaped.
std::string PercentDecode(std::string_view text);

}  // namespace sluice
