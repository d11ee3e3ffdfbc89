#include "job/scalars.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "base/text.h"

namespace sluice::job {
namespace {

std::string_view WithoutPlus(std::string_view text) {
  text = Trim(text);
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

}  // namespace

std::optional<int64_t> ParseWholeNumber(std::string_view text) { return ParseInteger(WithoutPlus(text)); }

std::optional<double> ParseNumber(std::string_view text) {
  text = WithoutPlus(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<bool> ParseBool(std::string_view text) {
  if (EqualsIgnoreCase(Trim(text), "true")) return true;
  if (EqualsIgnoreCase(Trim(text), "false")) return false;
  return std::nullopt;
}

std::optional<int64_t> ParseByteSize(std::string_view text, int64_t bare_unit) {
  const size_t unit_start = std::min(text.find_first_not_of(" +-.0123456789"), text.size());
  const std::optional<double> count = ParseNumber(text.substr(0, unit_start));
  const std::string unit = ToLower(Trim(text.substr(unit_start)));
  if (!count) return std::nullopt;

  double bytes = *count;
  if (unit.empty()) {
    bytes *= static_cast<double>(bare_unit);
  } else if (unit != "b") {
    const size_t power = std::string_view("kmgt").find(unit.front());
    const std::string_view ending = std::string_view(unit).substr(1);
    if (power == std::string_view::npos || !(ending.empty() || ending == "b" || ending == "ib")) {
      return std::nullopt;
    }
    bytes = std::ldexp(bytes, 10 * static_cast<int>(power + 1));
  }
  if (std::abs(bytes) >= 0x1p63) return std::nullopt;
  return static_cast<int64_t>(bytes);
}

}  // namespace sluice::job
