#pragma once

#include <span>
#include <string>
#include <string_view>

namespace sluice::job {

// Both take the form "<place>: <path>: <problem>". FailAt throws kBadJob.
[[noreturn]] void FailAt(std::string_view place, std::string_view path, std::string_view problem);
void WarnAt(std::string_view place, std::string_view path, std::string_view problem);

// "job.setting" and "speed" give "job.setting.speed".
std::string MemberPath(std::string_view path, std::string_view key);

// `; did you mean "writeMode"?`, or nothing if no candidate is close.
std::string Suggestion(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace sluice::job
