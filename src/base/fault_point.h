#pragma once

#include <string_view>

namespace sluice {

// Marks a step at which tests may stop the process, to show that a guarantee holds there.
// SLUICE_FAULT=ACTION:NAME[:N] acts the Nth time (default: the first) that NAME is passed. ACTION is
// `kill` (SIGKILL), `stop` (SIGSTOP), `fail` (a fatal Error) or `transient` (a passing one).
void FaultPoint(std::string_view name);

}  // namespace sluice
