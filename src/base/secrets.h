#pragma once

#include <string>
#include <string_view>

namespace sluice {

inline constexpr std::string_view kMask = "******";

// From now on, MaskSecrets hides this value. Thread-safe.
void RegisterSecret(std::string_view value);

// Only between jobs, once the last one's output is masked.
void ForgetRegisteredSecrets();

// Every log line, error and report field passes through here.
std::string MaskSecrets(std::string_view text);

}  // namespace sluice
