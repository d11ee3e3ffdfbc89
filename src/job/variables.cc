#include "job/variables.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "job/masking.h"
#include "job/text_file.h"

namespace sluice::job {
namespace {

constexpr size_t kMaxReferenceBytes = 4096;

bool IsBareNameCharacter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool IsBracedNameCharacter(char c) {
  return IsBareNameCharacter(c) || c == '.' || c == '-' || static_cast<unsigned char>(c) >= 0x80;
}

std::string_view Leading(std::string_view text, bool (*belongs)(char)) {
  return {text.begin(), std::ranges::find_if_not(text, belongs)};
}

std::string RequireUtf8(std::string value, std::string_view name) {
  if (!Decode(value, "UTF-8").complete) Throw(ErrorKind::kBadJob, "the value of {} is not UTF-8", name);
  return value;
}

std::optional<std::string> Lookup(std::string_view name, const Variables& variables) {
  const auto found = variables.find(std::string(name));
  if (found == variables.end()) return std::nullopt;
  return RequireUtf8(found->second, name);
}

[[noreturn]] void FailUndefined(std::string_view name, const Variables& variables) {
  std::vector<std::string_view> names;
  for (const auto& [defined, value] : variables) names.push_back(defined);
  const auto nearest = NearestWord(name, names);
  Throw(ErrorKind::kBadJob,
        "the variable ${{{0}}} is not defined{1}; pass -p {0}=VALUE, or -p \"-D{0}=VALUE\" to datax.py", name,
        nearest ? fmt::format(" ({} is)", *nearest) : "");
}

std::string FromEnvironment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) Throw(ErrorKind::kBadJob, "the environment variable {} is not set", name);
  return RequireUtf8(value, name);
}

std::string FromFile(const std::string& path) {
  std::string value = ReadTextFile(path, "UTF-8", "save it as UTF-8");
  while (value.ends_with('\n') || value.ends_with('\r')) value.pop_back();
  return value;
}

// `body` follows "${env:" or "${file:".
Reference ResolveSecret(std::string_view source, std::string_view body, VariableNames* unset) {
  const size_t end = body.find_first_of("}\"\n");
  if (end == std::string_view::npos || body[end] != '}') {
    Throw(ErrorKind::kBadJob, "${{{}:...}} has no closing brace", source);
  }
  const std::string name(body.substr(0, end));
  const size_t length = std::string_view("${:}").size() + source.size() + end;
  std::error_code ignored;
  if (unset != nullptr &&
      (source == "env" ? std::getenv(name.c_str()) == nullptr : !std::filesystem::exists(name, ignored))) {
    unset->insert(fmt::format("{}:{}", source, name));
    return {.length = length};
  }
  std::string value = source == "env" ? FromEnvironment(name) : FromFile(name);
  HideSecret(value);
  return {.length = length, .value = std::move(value)};
}

}  // namespace

Reference ResolveReference(std::string_view text, const Variables& variables, VariableNames* unset) {
  text = text.substr(0, kMaxReferenceBytes);
  if (!text.starts_with("${")) {
    const std::string_view name = Leading(text.substr(1), IsBareNameCharacter);
    return {.length = 1 + name.size(), .value = name.empty() ? std::nullopt : Lookup(name, variables)};
  }
  const std::string_view name = Leading(text.substr(2), IsBracedNameCharacter);
  if (name.empty()) return {};
  const std::string_view rest = text.substr(2 + name.size());
  if ((name == "env" || name == "file") && rest.starts_with(':'))
    return ResolveSecret(name, rest.substr(1), unset);

  std::optional<std::string> value = Lookup(name, variables);
  if (!rest.starts_with('}')) {
    if (value) Throw(ErrorKind::kBadJob, "${{{} has no closing brace", name);
    return {};
  }
  if (!value && unset == nullptr) FailUndefined(name, variables);
  if (!value) unset->emplace(name);
  return {.length = name.size() + 3, .value = std::move(value)};
}

}  // namespace sluice::job
