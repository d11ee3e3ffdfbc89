#include "base/state_folder.h"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace sluice {
namespace {

namespace fs = std::filesystem;

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

fs::path StateFolder() {
  if (const auto folder = Environment("SLUICE_STATE_DIR"); !folder.empty()) return fs::absolute(folder);
  if (const auto folder = Environment("XDG_STATE_HOME"); !folder.empty()) return fs::path(folder) / "sluice";
  // Under sudo, as schedulers run jobs, HOME may still be the scheduler's own.
  fs::path home = Environment("HOME");
  if (const passwd* user = getpwuid(geteuid()); user != nullptr && access(home.c_str(), W_OK) != 0) {
    home = user->pw_dir;
  }
  return home / ".local/state/sluice";
}

}  // namespace sluice
