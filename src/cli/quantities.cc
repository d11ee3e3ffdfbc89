#include "cli/quantities.h"

#include <fmt/format.h>

#include <array>

namespace sluice::cli {

std::string Grouped(int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string Counted(int64_t number, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", Grouped(number), number == 1 ? one : many);
}

std::string ByteSize(int64_t bytes) {
  constexpr std::array<std::string_view, 4> kUnits = {"KB", "MB", "GB", "TB"};
  if (bytes < 1024) return fmt::format("{}B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.2f}{}", amount, kUnits[unit]);
}

std::string Duration(double seconds) {
  if (seconds < 60) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
  const auto whole = static_cast<int64_t>(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

int64_t PerSecond(int64_t amount, double seconds) {
  return seconds > 0 ? static_cast<int64_t>(static_cast<double>(amount) / seconds) : 0;
}

}  // namespace sluice::cli
