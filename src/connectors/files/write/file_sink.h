#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "connectors/files/publish/catalog.h"
#include "connectors/files/publish/directory.h"
#include "contract/sink.h"
#include "formats/file_encoder.h"
#include "storage/storage.h"

namespace sluice::files {

enum class WriteMode { kAppend, kNonConflict, kTruncate };

// Where a job's files go, and what becomes of those already there.
struct Destination {
  std::string directory;  // Absolute and normal.
  std::string file_name;  // Files are named <file_name>__<uuid><extension>.
  WriteMode mode = WriteMode::kAppend;
  std::string extension;
  bool owns_bare_name = false;  // <file_name> and <file_name>.* count as the job's files too.
  bool keeps_empty_files = false;
};

// All that tells one file writer from another.
struct FileSinkSpec {
  Destination destination;
  std::function<std::unique_ptr<storage::Storage>()> open_storage;
  std::unique_ptr<formats::FileFormat> format;
  std::function<std::vector<convert::TargetColumn>(const arrow::Schema& source)> columns;
  // Optional, and may return null. It changes nothing.
  std::function<std::unique_ptr<Catalog>(const Directory& target)> open_catalog;
};

// Writes one file per split and publishes them together.
std::unique_ptr<Sink> MakeFileSink(FileSinkSpec spec, const Context& context);

}  // namespace sluice::files
