#pragma once

#include <arrow/type_fwd.h>

#include <filesystem>
#include <memory>
#include <string>

namespace arrow::io {
class FileOutputStream;
class ReadableFile;
}  // namespace arrow::io

// Batches that wait on the local disk, as compressed Arrow IPC. Each has a schema of its own.
namespace sluice::sql::write {

std::shared_ptr<arrow::Buffer> PackForSpool(const arrow::RecordBatch& rows);

// Removes the file unless it is finished.
class SpoolWriter {
 public:
  explicit SpoolWriter(std::filesystem::path path);
  ~SpoolWriter();

  void Append(const arrow::Buffer& packed);
  // Gives the file's name, as a JSON string.
  std::string Finish();

 private:
  std::filesystem::path path_;
  std::shared_ptr<arrow::io::FileOutputStream> file_;
};

class SpoolReader {
 public:
  explicit SpoolReader(const std::filesystem::path& path);

  // Null at the end.
  std::shared_ptr<arrow::RecordBatch> Next();

 private:
  std::shared_ptr<arrow::io::ReadableFile> file_;
};

}  // namespace sluice::sql::write
