#include "base/secrets.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <mutex>
#include <vector>

namespace sluice {
namespace {

// A shorter secret, such as "1" or "test", is hidden only where it stands as a word.
// Inside other words it is a coincidence, and masking it there would spell it out.
constexpr size_t kDistinctiveLength = 7;

std::mutex mutex;
std::vector<std::string> secrets;  // Longest first, as one may contain another.

bool IsWordCharacter(std::string_view text, size_t at) {
  return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
}

}  // namespace

void RegisterSecret(std::string_view value) {
  const std::scoped_lock lock(mutex);
  if (value.empty() || std::ranges::contains(secrets, value)) return;
  secrets.emplace_back(value);
  std::ranges::sort(secrets, std::greater(), &std::string::size);
}

void ForgetRegisteredSecrets() {
  const std::scoped_lock lock(mutex);
  secrets.clear();
}

std::string MaskSecrets(std::string_view text) {
  const std::scoped_lock lock(mutex);
  std::string masked(text);
  for (const std::string& secret : secrets) {
    for (size_t at = 0; (at = masked.find(secret, at)) != std::string::npos;) {
      const bool inside_word = IsWordCharacter(masked, at - 1) || IsWordCharacter(masked, at + secret.size());
      if (secret.size() < kDistinctiveLength && inside_word) {
        ++at;
        continue;
      }
      masked.replace(at, secret.size(), kMask);
      at += kMask.size();
    }
  }
  return masked;
}

}  // namespace sluice
