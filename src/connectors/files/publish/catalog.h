#pragma once

#include <string>

namespace sluice::files {

// What describes a target's files elsewhere, as a metastore does, and must change with them.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // Before any file moves. Returns a note for Undo, which is kept with the intent.
  virtual std::string Begin() = 0;
  // Once every file is in place, and before the commit point.
  virtual void Register() = 0;
  // Once the files of a swap, this run's or a dead one's, are back where they were. May be repeated.
  virtual void Undo(const std::string& note) = 0;
  // After the commit point, with the lock still held. Does not throw.
  virtual void End() = 0;
};

}  // namespace sluice::files
