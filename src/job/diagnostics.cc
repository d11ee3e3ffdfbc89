#include "job/diagnostics.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace sluice::job {
namespace {

constexpr Logger kLog{"JobFile"};
constexpr size_t kLongestWord = 200;

std::string Message(std::string_view place, std::string_view path, std::string_view problem) {
  return fmt::format("{}: {}{}{}", place, path, path.empty() ? "" : ": ", problem);
}

}  // namespace

void FailAt(std::string_view place, std::string_view path, std::string_view problem) {
  throw Error(ErrorKind::kBadJob, Message(place, path, problem));
}

void WarnAt(std::string_view place, std::string_view path, std::string_view problem) {
  kLog.Warn("{}", Message(place, path, problem));
}

std::string MemberPath(std::string_view path, std::string_view key) {
  return fmt::format("{}{}{}", path, path.empty() ? "" : ".", key);
}

std::string Suggestion(std::string_view word, std::span<const std::string_view> candidates) {
  const auto nearest = word.size() > kLongestWord ? std::nullopt : NearestWord(word, candidates);
  return nearest ? fmt::format("; did you mean \"{}\"?", *nearest) : "";
}

}  // namespace sluice::job
