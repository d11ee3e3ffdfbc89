#include "storage/local.h"

#include <arrow/filesystem/localfs.h>
#include <arrow/io/file.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace sluice::storage {
namespace {

// Is on the disk once closed. Write-back starts as the file grows, so little is left to wait for.
class DurableFile final : public arrow::io::OutputStream {
 public:
  DurableFile(std::shared_ptr<arrow::io::FileOutputStream> file, std::string path)
      : file_(std::move(file)), path_(std::move(path)) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t bytes) override {
    if (const auto status = file_->Write(data, bytes); !status.ok()) {
      return status.WithMessage("cannot write ", path_);
    }
    size_ += bytes;
    if (const int64_t whole = size_ - (size_ % kWriteBackBytes); whole > written_back_) {
      // Only a head start: a failure shows in fsync.
      sync_file_range(file_->file_descriptor(), written_back_, whole - written_back_, SYNC_FILE_RANGE_WRITE);
      written_back_ = whole;
    }
    return arrow::Status::OK();
  }

  arrow::Status Close() override {
    if (!closed() && fsync(file_->file_descriptor()) != 0) {
      return arrow::Status::IOError("cannot write ", path_, ": ", std::generic_category().message(errno));
    }
    return file_->Close();
  }

  bool closed() const override { return file_->closed(); }
  arrow::Result<int64_t> Tell() const override { return size_; }

 private:
  static constexpr int64_t kWriteBackBytes = 2 << 20;

  std::shared_ptr<arrow::io::FileOutputStream> file_;
  std::string path_;
  int64_t size_ = 0;
  int64_t written_back_ = 0;
};

class LocalStorage final : public Storage, public arrow::fs::LocalFileSystem {
 public:
  arrow::fs::FileSystem& files() override { return *this; }
  std::string Url(const std::string& path) const override { return path; }

  using LocalFileSystem::OpenOutputStream;
  arrow::Result<std::shared_ptr<arrow::io::OutputStream>> OpenOutputStream(
      const std::string& path, const std::shared_ptr<const arrow::KeyValueMetadata>& /*metadata*/) override {
    ARROW_ASSIGN_OR_RAISE(auto file, arrow::io::FileOutputStream::Open(path));
    return std::make_shared<DurableFile>(std::move(file), path);
  }

  void SyncDirectory(const std::string& path) override {
    const int directory = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const int error = directory >= 0 && fsync(directory) == 0 ? 0 : errno;
    if (directory >= 0) close(directory);
    // EINVAL comes from network mounts that have nothing to sync.
    if (error != 0 && error != EINVAL) {
      Throw(ErrorKind::kFatal, "cannot sync {}: {}", path, std::generic_category().message(error));
    }
  }

  bool RemoveDirectoryIfEmpty(const std::string& path) override { return rmdir(path.c_str()) == 0; }
};

}  // namespace

std::unique_ptr<Storage> OpenLocal() { return std::make_unique<LocalStorage>(); }

}  // namespace sluice::storage
