#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace sluice::job {

using Variables = std::map<std::string, std::string>;
using VariableNames = std::set<std::string>;

// What a `$` in a job file stands for.
struct Reference {
  size_t length = 1;                 // Of the text that it takes up.
  std::optional<std::string> value;  // Without one, the text stays as written.
};

// Reads `$name`, `${name}`, `${env:NAME}` or `${file:PATH}` at the start of `text`. Only the first
// form may be undefined; for the others that throws kBadJob, with a message that lacks the place.
// With `unset`, those stay as written too, and their names are added to it.
Reference ResolveReference(std::string_view text, const Variables& variables, VariableNames* unset);

}  // namespace sluice::job
