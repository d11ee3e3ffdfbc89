#pragma once

#include <string_view>

#include "job/node.h"
#include "job/option.h"

// Lets a job be checked without values for its variables.
namespace sluice::job {

// Whether a `${name}` or `$name` is left in the text.
bool HasVariable(std::string_view text);

// Free text keeps its variables as written. Any other value that has one becomes a valid value of its
// option, or is left out, so that the rest of the job is still checked. `plugin` is empty outside one.
void PutStandIns(Node& object, const OptionList& declared, std::string_view plugin);

}  // namespace sluice::job
