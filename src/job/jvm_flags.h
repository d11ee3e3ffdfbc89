#pragma once

#include <string_view>

#include "job/variables.h"

namespace sluice::job {

// Takes the `-Dname=value` words of DataX's `-p` or `--jvm`, named by `flag`. The text is split by the
// shell's quoting rules, but nothing in it is expanded or executed. Other JVM flags are ignored.
void ReadJvmFlags(std::string_view text, std::string_view flag, Variables& variables);

}  // namespace sluice::job
