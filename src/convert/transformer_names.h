#pragma once

#include <string_view>

namespace sluice::convert {

bool HasTransformer(std::string_view name);

}  // namespace sluice::convert
