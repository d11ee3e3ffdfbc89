#pragma once

#include <string>

#include "job/node.h"
#include "job/option.h"
#include "job/parameters.h"

namespace sluice::job {

// Checks an object against its declarations, warns of unknown keys, and hides the secrets. The result
// holds only the options that have a value, under their declared names and in their declared shapes.
Node BindObject(const Node& object, const OptionList& declared, const std::string& path,
                Parameters& parameters, Side side);

}  // namespace sluice::job
