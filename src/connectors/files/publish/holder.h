#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::files {

// Who holds a staging directory, and for what. All of it is in the directory's name, so that one
// mkdir takes a lock, one rename takes it over, and one listing shows every lock.
struct Holder {
  // This process, with a nonce that no other directory has.
  static Holder ThisProcess(std::string subject, bool exclusive);
  static std::optional<Holder> FromName(std::string_view name);
  std::string Name() const;

  // True only where this machine can see that nobody works in the directory any more. That includes
  // an earlier attempt of this process, which runs one at a time.
  bool IsKnownDead() const;

  std::string subject;  // SubjectOf the job's fileName.
  bool exclusive = false;
  std::string machine;  // Differs wherever process ids have another meaning: hosts, boots, containers.
  int64_t pid = 0;
  int64_t started = 0;  // Tells the process from a later one with its id.
  std::string nonce;
  std::string host;  // For people.
};

// Stands for a fileName of any length and characters.
std::string SubjectOf(std::string_view file_name);

}  // namespace sluice::files
