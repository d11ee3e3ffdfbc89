#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "connectors/files/publish/directory.h"
#include "connectors/files/write/file_sink.h"

namespace sluice::files {

// A random UUID with '_' for '-', as in DataX's file names.
std::string NewFileId();
std::string FileNameOf(const Destination& destination, std::string_view id);

// What a target directory holds, as a job sees it.
struct OldFiles {
  std::vector<std::string> matching;  // The files that truncate removes and nonConflict refuses.
  std::vector<std::string> foreign;   // Those of them whose names the job cannot have made.
  std::vector<std::string> others;    // The rest, as far as Hive would read it.
};

OldFiles FindOldFiles(const Destination& destination, const std::vector<Entry>& entries);

// For a message: "a, b, c and 7 more".
std::string ListNames(const std::vector<std::string>& names);

}  // namespace sluice::files
