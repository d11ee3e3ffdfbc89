#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/storage.h"

namespace sluice::files {

struct SourceFile {
  std::string path;
  int64_t size = 0;
};

// The files with content that `paths` name, each once, in the order of the paths and then by name. A path
// is absolute: a file, a directory to walk, or a pattern whose * crosses directories as DataX's does.
// Names that start with . or _ are left out unless the path spells that character.
// Throws kBadJob where the upstream job cannot have finished: a path is missing, or has nothing in it.
std::vector<SourceFile> ListSourceFiles(storage::Storage& storage, const std::vector<std::string>& paths);

}  // namespace sluice::files
