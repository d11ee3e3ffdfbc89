#pragma once

#include <fmt/ranges.h>

#include <ranges>
#include <string_view>

#include "base/error.h"
#include "base/text.h"

namespace sluice::formats {

// The entry of `codecs` with that `name`, in any letter case. The first entry is the default.
template <typename Codecs>
const auto& FindCodec(const Codecs& codecs, std::string_view name, std::string_view format) {
  name = Trim(name);
  for (const auto& codec : codecs) {
    if (name.empty() || EqualsIgnoreCase(name, codec.name)) return codec;
  }
  Throw(ErrorKind::kBadJob, "{} files cannot be compressed with {}; set compress to one of: {}", format,
        Excerpt(name),
        fmt::join(codecs | std::views::transform([](auto& codec) { return codec.name; }), ", "));
}

}  // namespace sluice::formats
