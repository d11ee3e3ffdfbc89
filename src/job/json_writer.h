#pragma once

#include <string>

#include "job/node.h"

namespace sluice::job {

// `indent` is the spaces per level; 0 gives one line.
std::string WriteJson(const Node& node, int indent);

}  // namespace sluice::job
