#include "storage/remote/server.h"

#include <arrow/buffer.h>
#include <arrow/filesystem/filesystem.h>

#include <algorithm>
#include <mutex>

#include "base/arrow_status.h"
#include "base/text.h"

namespace sluice::storage {
namespace {

using arrow::Result;
using arrow::Status;
using arrow::fs::FileInfo;
using arrow::fs::FileType;
using Kind = RemoteEntry::Kind;
using Metadata = std::shared_ptr<const arrow::KeyValueMetadata>;

template <typename Step>
Status Guard(const Step& step) {
  try {
    step();
    return Status::OK();
  } catch (const Error& error) {
    return ToStatus(error);
  }
}

// Reads that follow each other share one transfer.
class InputFile final : public arrow::io::RandomAccessFile {
 public:
  // Without a `size` it is a stream, which ends where the server says so.
  InputFile(Server& server, std::string path, std::optional<int64_t> size)
      : server_(server), path_(std::move(path)), size_(size) {}

  Result<int64_t> ReadAt(int64_t position, int64_t bytes, bool allow_short_read, void* out) override {
    const std::scoped_lock lock(mutex_);
    int64_t got = 0;
    if (status_.ok()) {
      status_ = Guard([&] {
        got = Fill(position, {static_cast<char*>(out), static_cast<size_t>(Available(position, bytes))});
        if (got < (allow_short_read ? (size_ ? Available(position, bytes) : 0) : bytes)) {
          Throw(ErrorKind::kFatal, "{} ends early, at byte {}", server_.Url(path_), position + got);
        }
      });
    }
    ARROW_RETURN_NOT_OK(status_);
    return got;
  }

  Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t bytes,
                                                bool allow_short_read) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(Available(position, bytes)));
    ARROW_ASSIGN_OR_RAISE(bytes, ReadAt(position, bytes, allow_short_read, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(bytes, /*shrink_to_fit=*/false));
    return buffer;
  }

  Result<int64_t> ReadAt(int64_t position, int64_t bytes, void* out) override {
    return ReadAt(position, bytes, /*allow_short_read=*/true, out);
  }
  Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t bytes) override {
    return ReadAt(position, bytes, /*allow_short_read=*/true);
  }

  Result<int64_t> Read(int64_t bytes, void* out) override {
    ARROW_ASSIGN_OR_RAISE(bytes, ReadAt(position_, bytes, out));
    position_ += bytes;
    return bytes;
  }
  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t bytes) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, ReadAt(position_, bytes));
    position_ += buffer->size();
    return buffer;
  }

  Status Seek(int64_t position) override {
    position_ = position;
    return Status::OK();
  }
  Result<int64_t> Tell() const override { return position_; }
  Result<int64_t> GetSize() override { return size_.value(); }

  Status Close() override {
    download_.reset();
    status_ = Status::Invalid(path_, " is closed");
    return Status::OK();
  }
  bool closed() const override { return status_.IsInvalid(); }

 private:
  int64_t Available(int64_t position, int64_t bytes) const {
    return size_ ? std::max<int64_t>(std::min(bytes, *size_ - position), 0) : bytes;
  }

  int64_t Fill(int64_t position, std::span<char> out) {
    if (out.empty()) return 0;
    const bool jumps = position != reached_;
    if (jumps || !download_) {
      download_.reset();
      download_ = server_.Get(path_, position, jumps ? std::optional(std::ssize(out)) : std::nullopt);
    }
    size_t filled = 0;
    for (size_t got = 1; got > 0 && filled < out.size(); filled += got) {
      got = download_->Read(out.subspan(filled));
    }
    reached_ = position + static_cast<int64_t>(filled);
    if (jumps || reached_ == size_) {
      // A transfer that has seen its end leaves its connection fit for the next.
      char further = 0;
      download_->Read({&further, 1});
      download_.reset();
    }
    return static_cast<int64_t>(filled);
  }

  Server& server_;
  const std::string path_;
  const std::optional<int64_t> size_;
  int64_t position_ = 0;

  std::mutex mutex_;
  std::unique_ptr<Download> download_;
  int64_t reached_ = 0;
  Status status_;
};

// Starts with its first bytes, since a server does not wait long for them.
class OutputFile final : public arrow::io::OutputStream {
 public:
  OutputFile(Server& server, std::string path) : server_(server), path_(std::move(path)) {}

  using OutputStream::Write;
  Status Write(const void* data, int64_t bytes) override {
    size_ += bytes;
    return Transfer([&] { upload_->Write({static_cast<const char*>(data), static_cast<size_t>(bytes)}); });
  }

  Status Close() override {
    if (closed_) return Status::OK();
    return Transfer([&] {
      upload_->Finish();
      upload_.reset();
      if (const RemoteEntry stored = server_.Stat(path_);
          stored.kind != Kind::kFile || stored.size != size_) {
        Throw(ErrorKind::kFatal, "{} bytes were sent to {}, and the server has {}; is its disk full?", size_,
              server_.Url(path_), stored.size);
      }
      closed_ = true;
    });
  }

  bool closed() const override { return closed_; }
  Result<int64_t> Tell() const override { return size_; }

 private:
  // A failure sticks, so that a file with a hole in it can never be completed.
  template <typename Step>
  Status Transfer(const Step& step) {
    if (closed_) return Status::Invalid(path_, " is closed");
    if (!status_.ok()) return status_;
    return status_ = Guard([&] {
             if (!upload_) upload_ = server_.Put(path_);
             step();
           });
  }

  Server& server_;
  const std::string path_;
  std::unique_ptr<Upload> upload_;
  int64_t size_ = 0;
  bool closed_ = false;
  Status status_;
};

FileInfo InfoOf(std::string path, const RemoteEntry& entry) {
  FileInfo info(std::move(path), FileType::Unknown);
  if (entry.kind == Kind::kMissing) info.set_type(FileType::NotFound);
  if (entry.kind == Kind::kDirectory) info.set_type(FileType::Directory);
  if (entry.kind == Kind::kFile) {
    info.set_type(FileType::File);
    info.set_size(entry.size);
  }
  info.set_mtime(entry.modified);
  return info;
}

class RemoteStorage final : public Storage, public arrow::fs::FileSystem {
 public:
  explicit RemoteStorage(std::unique_ptr<Server> server) : server_(std::move(server)) {}

  arrow::fs::FileSystem& files() override { return *this; }
  std::string Url(const std::string& path) const override { return server_->Url(path); }
  // No protocol here has a request for it.
  void SyncDirectory(const std::string& /*path*/) override {}
  bool RemoveDirectoryIfEmpty(const std::string& path) override {
    return Guard([&] { server_->RemoveEmptyDirectory(path); }).ok();
  }
  bool has_directories() const override { return server_->has_directories(); }
  void Touch(const std::string& directory) override { server_->Touch(directory); }
  std::optional<FileTime> LastTouched(const std::string& directory, FileTime listed) override {
    return server_->LastTouched(directory, listed);
  }

  std::string type_name() const override { return "remote"; }
  bool Equals(const FileSystem& other) const override { return this == &other; }

  Result<FileInfo> GetFileInfo(const std::string& path) override {
    RemoteEntry entry;
    ARROW_RETURN_NOT_OK(Guard([&] { entry = server_->Stat(path); }));
    return InfoOf(path, entry);
  }

  Result<arrow::fs::FileInfoVector> GetFileInfo(const arrow::fs::FileSelector& select) override {
    if (select.recursive || select.allow_not_found) return Unused();
    arrow::fs::FileInfoVector found;
    ARROW_RETURN_NOT_OK(Guard([&] {
      for (const RemoteEntry& entry : server_->List(select.base_dir)) {
        if (entry.name.empty() || entry.name.contains('/') || entry.name == "." || entry.name == "..") {
          Throw(ErrorKind::kFatal, "{} lists the name {}, which cannot be part of a path",
                Url(select.base_dir), Excerpt(entry.name));
        }
        const std::string path = JoinPath(select.base_dir, entry.name);
        found.push_back(InfoOf(path, entry.kind == Kind::kLink ? server_->Stat(path) : entry));
      }
    }));
    return found;
  }

  Status CreateDir(const std::string& path, bool recursive) override {
    return recursive ? Guard([&] { server_->MakeDirectories(path); }) : Unused();
  }
  Status DeleteDir(const std::string& path) override {
    return Guard([&] { server_->RemoveTree(path); });
  }
  Status DeleteFile(const std::string& path) override {
    return Guard([&] { server_->RemoveFile(path); });
  }
  Status Move(const std::string& from, const std::string& to) override {
    return Guard([&] { server_->Rename(from, to); });
  }

  Result<std::shared_ptr<arrow::io::InputStream>> OpenInputStream(const std::string& path) override {
    return std::make_shared<InputFile>(*server_, path, std::nullopt);
  }
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenInputFile(const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(const FileInfo info, GetFileInfo(path));
    if (!info.IsFile()) return Status::IOError("cannot open ", Url(path), ": there is no such file");
    return std::make_shared<InputFile>(*server_, path, info.size());
  }
  Result<std::shared_ptr<arrow::io::OutputStream>> OpenOutputStream(const std::string& path,
                                                                    const Metadata& /*metadata*/) override {
    return std::make_shared<OutputFile>(*server_, path);
  }

  // Arrow asks for these, and Sluice has no use for them.
  Status DeleteDirContents(const std::string& /*path*/, bool /*missing_dir_ok*/) override { return Unused(); }
  Status DeleteRootDirContents() override { return Unused(); }
  Status CopyFile(const std::string& /*from*/, const std::string& /*to*/) override { return Unused(); }
  Result<std::shared_ptr<arrow::io::OutputStream>> OpenAppendStream(const std::string& /*path*/,
                                                                    const Metadata& /*metadata*/) override {
    return Unused();
  }

 private:
  static Status Unused() { return Status::NotImplemented("this operation on FTP, SFTP or S3"); }

  std::unique_ptr<Server> server_;
};

std::string PulseOf(const std::string& directory) {
  return JoinPath(directory, fmt::format("{}alive", kHiddenPrefix));
}

}  // namespace

void DirectoryServer::MakeDirectories(const std::string& path) {
  if (path.size() <= 1 || Stat(path).kind == Kind::kDirectory) return;
  MakeDirectories(path.substr(0, path.rfind('/')));
  try {
    MakeDirectory(path);
  } catch (const Error&) {
    // Another run may have made it meanwhile.
    if (Stat(path).kind != Kind::kDirectory) throw;
  }
}

void DirectoryServer::RemoveTree(const std::string& path) {
  // Twice, if another run's LastTouched puts a file there in between.
  for (bool may_repeat = true;; may_repeat = false) {
    for (const RemoteEntry& entry : List(path)) {
      const std::string child = JoinPath(path, entry.name);
      entry.kind == Kind::kDirectory ? RemoveTree(child) : RemoveFile(child);
    }
    try {
      return RemoveEmptyDirectory(path);
    } catch (const Error&) {
      if (!may_repeat) throw;
    }
  }
}

void DirectoryServer::Touch(const std::string& directory) {
  const auto upload = Put(PulseOf(directory));
  upload->Write("\n");
  upload->Finish();
}

std::optional<FileTime> DirectoryServer::LastTouched(const std::string& directory, FileTime /*listed*/) {
  if (const auto time = ModifiedAt(PulseOf(directory))) return time;
  // The first to look starts its clock.
  try {
    Touch(directory);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kTransient) throw;
  }
  return ModifiedAt(PulseOf(directory));
}

std::unique_ptr<Storage> AsStorage(std::unique_ptr<Server> server) {
  return std::make_unique<RemoteStorage>(std::move(server));
}

}  // namespace sluice::storage
