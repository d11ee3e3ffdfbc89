#include "storage/hdfs/hdfs.h"

#include <arrow/filesystem/filesystem.h>
#include <fmt/format.h>

#include "storage/hdfs/name_node.h"
#include "storage/hdfs/streams.h"

namespace sluice::storage {
namespace {

using arrow::Result;
using arrow::Status;
using arrow::fs::FileInfo;
using arrow::fs::FileInfoVector;
using arrow::fs::FileType;
using Metadata = std::shared_ptr<const arrow::KeyValueMetadata>;

void AppendInfo(void* infos, const HdfsStatus* status) {
  FileInfo& info = static_cast<FileInfoVector*>(infos)->emplace_back(
      std::string(status->path, status->path_size),
      status->is_directory ? FileType::Directory : FileType::File);
  if (!status->is_directory) info.set_size(static_cast<int64_t>(status->size));
  info.set_mtime(arrow::fs::TimePoint(std::chrono::milliseconds(status->modified_ms)));
}

// A request whose answer was lost is sent again, so each is written to allow for its own earlier success.
class Hdfs final : public Storage, public arrow::fs::FileSystem {
 public:
  explicit Hdfs(HdfsCluster cluster) : name_node_(std::move(cluster)) {}

  arrow::fs::FileSystem& files() override { return *this; }
  std::string Url(const std::string& path) const override { return cluster().url + path; }
  // The NameNode has logged a change before it answers.
  void SyncDirectory(const std::string& /*path*/) override {}
  bool RemoveDirectoryIfEmpty(const std::string& path) override { return Delete(path, false).ok(); }

  std::string type_name() const override { return "hdfs"; }
  bool Equals(const FileSystem& other) const override { return this == &other; }

  Result<FileInfo> GetFileInfo(const std::string& path) override {
    FileInfoVector found;
    const auto reply = name_node_.Call([&](HdfsCall* call, const HdfsClient* client) {
      return hdfs_stat(call, client, path.c_str(), AppendInfo, &found);
    });
    if (reply.outcome == HdfsOutcome::kNotFound) return FileInfo(path, FileType::NotFound);
    ARROW_RETURN_NOT_OK(reply.ToStatus("look up " + Url(path)));
    return found.front();
  }

  Result<FileInfoVector> GetFileInfo(const arrow::fs::FileSelector& select) override {
    FileInfoVector found;
    ARROW_RETURN_NOT_OK(List(select.base_dir, select.allow_not_found, found));
    // Level by level. A directory may go while its siblings are listed.
    size_t next = 0;
    for (int depth = 0; select.recursive && depth < select.max_recursion && next < found.size(); ++depth) {
      for (const size_t level_end = found.size(); next < level_end; ++next) {
        if (!found[next].IsDirectory()) continue;
        ARROW_RETURN_NOT_OK(List(std::string(found[next].path()), /*may_be_missing=*/true, found));
      }
    }
    return found;
  }

  Status CreateDir(const std::string& path, bool recursive) override {
    const auto reply = name_node_.Call([&](HdfsCall* call, const HdfsClient* client) {
      return hdfs_mkdir(call, client, path.c_str(), 0777 & ~cluster().umask, recursive);
    });
    return reply.ToStatus("create " + Url(path));
  }

  Status DeleteDir(const std::string& path) override { return Delete(path, true); }
  Status DeleteFile(const std::string& path) override { return Delete(path, false); }

  Status Move(const std::string& from, const std::string& to) override {
    const auto reply = name_node_.Call([&](HdfsCall* call, const HdfsClient* client) {
      return hdfs_rename(call, client, from.c_str(), to.c_str());
    });
    const bool has_moved = reply.ok() || (!reply.IsPassing() && IsKnownTo(from, /*exist=*/false) &&
                                          IsKnownTo(to, /*exist=*/true));
    return has_moved ? Status::OK() : reply.ToStatus(fmt::format("rename {} to {}", Url(from), Url(to)));
  }

  Result<std::shared_ptr<arrow::io::InputStream>> OpenInputStream(const std::string& path) override {
    return OpenInputFile(path);
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenInputFile(const std::string& path) override {
    HdfsReader* reader = nullptr;
    uint64_t size = 0;
    const auto reply = name_node_.Call([&](HdfsCall* call, const HdfsClient* client) {
      return hdfs_open(call, client, path.c_str(), &reader, &size);
    });
    ARROW_RETURN_NOT_OK(reply.ToStatus("open " + Url(path)));
    return WrapHdfsReader(reader, static_cast<int64_t>(size), Url(path), cluster().data_timeout);
  }

  Result<std::shared_ptr<arrow::io::OutputStream>> OpenOutputStream(const std::string& path,
                                                                    const Metadata& /*metadata*/) override {
    HdfsWriter* writer = nullptr;
    const auto create = [&](HdfsCall* call, const HdfsClient* client) {
      return hdfs_create(call, client, path.c_str(), 0666 & ~cluster().umask, cluster().replication,
                         cluster().block_size, &writer);
    };
    // Not HDFS's own overwrite, with which a request that arrives late would empty the finished file.
    auto reply = name_node_.Call(create);
    if (reply.outcome == HdfsOutcome::kAlreadyExists) {
      ARROW_RETURN_NOT_OK(DeleteFile(path));
      reply = name_node_.Call(create);
      // Another answer was lost.
      if (reply.outcome == HdfsOutcome::kAlreadyExists) reply.outcome = HdfsOutcome::kConnection;
    }
    ARROW_RETURN_NOT_OK(reply.ToStatus("create " + Url(path)));
    return WrapHdfsWriter(writer, Url(path), cluster().data_timeout);
  }

  // Arrow asks for these, and Sluice has no use for them.
  Status DeleteDirContents(const std::string& /*path*/, bool /*missing_dir_ok*/) override {
    return Status::NotImplemented("emptying a directory on HDFS");
  }
  Status DeleteRootDirContents() override { return Status::NotImplemented("emptying HDFS"); }
  Status CopyFile(const std::string& /*from*/, const std::string& /*to*/) override {
    return Status::NotImplemented("copying within HDFS");
  }
  Result<std::shared_ptr<arrow::io::OutputStream>> OpenAppendStream(const std::string& /*path*/,
                                                                    const Metadata& /*metadata*/) override {
    return Status::NotImplemented("appending to a file on HDFS");
  }

 private:
  const HdfsCluster& cluster() const { return name_node_.cluster(); }

  bool IsKnownTo(const std::string& path, bool exist) {
    const auto info = GetFileInfo(path);
    return info.ok() && (info->type() != FileType::NotFound) == exist;
  }

  Status List(const std::string& path, bool may_be_missing, FileInfoVector& found) {
    const auto reply = name_node_.Call([&](HdfsCall* call, const HdfsClient* client) {
      return hdfs_list(call, client, path.c_str(), AppendInfo, &found);
    });
    if (reply.outcome == HdfsOutcome::kNotFound && may_be_missing) return Status::OK();
    return reply.ToStatus("list " + Url(path));
  }

  Status Delete(const std::string& path, bool recursive) {
    const auto reply = name_node_.Call([&](HdfsCall* call, const HdfsClient* client) {
      return hdfs_delete(call, client, path.c_str(), recursive);
    });
    return reply.ToStatus("delete " + Url(path));
  }

  NameNode name_node_;
};

}  // namespace

std::unique_ptr<Storage> OpenHdfs(HdfsCluster cluster) { return std::make_unique<Hdfs>(std::move(cluster)); }

}  // namespace sluice::storage
