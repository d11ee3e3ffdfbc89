#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

// These treat only ASCII letters as having a case, and only ASCII white space as blank.
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);
std::string_view Trim(std::string_view text);

// Keeps empty pieces.
std::vector<std::string_view> SplitAt(std::string_view text, char separator);

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);

// The whole text as a decimal integer.
std::optional<int64_t> ParseInteger(std::string_view text);

// A value for a message: in quotes, on one line, valid UTF-8, and cut after about `limit` bytes.
std::string Excerpt(std::string_view value, size_t limit = 80);

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string_view> NearestWord(std::string_view word,
                                            std::span<const std::string_view> candidates);

std::string Base64(std::string_view bytes);

// `digits` random lower-case hexadecimal digits.
std::string RandomHex(int digits);

}  // namespace sluice
