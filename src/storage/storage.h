#pragma once

#include <arrow/filesystem/type_fwd.h>

#include <string>

namespace sluice::storage {

// A place that holds files: an Arrow file system, and what safe publishing needs beyond one.
// Paths are absolute. A stream that has been closed is durable, and creating a file or moving one
// never creates its directory. Thread-safe.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual arrow::fs::FileSystem& files() = 0;

  // The path as people know it: "hdfs://ns/warehouse/t".
  virtual std::string Url(const std::string& path) const = 0;

  // Makes the changes to a directory's entries survive a power cut.
  virtual void SyncDirectory(const std::string& path) = 0;

  // Atomic, so that it cannot take away what another process has just put there.
  virtual bool RemoveDirectoryIfEmpty(const std::string& path) = 0;
};

}  // namespace sluice::storage
