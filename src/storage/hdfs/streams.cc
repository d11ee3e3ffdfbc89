#include "storage/hdfs/streams.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <algorithm>

#include "storage/hdfs/name_node.h"

namespace sluice::storage {
namespace {

// Bounds what the shim copies at once, and what must move within one timeout.
constexpr int64_t kWriteBytes = 1 << 20;
constexpr int64_t kReadBytes = 16 << 20;

class InputFile final : public arrow::io::RandomAccessFile {
 public:
  InputFile(HdfsReader* reader, int64_t size, std::string url, std::chrono::milliseconds timeout)
      : reader_(reader, hdfs_reader_free), size_(size), url_(std::move(url)), timeout_(timeout) {}

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t bytes, bool allow_short_read, void* out) override {
    if (closed() || position < 0 || (!allow_short_read && Available(position, bytes) < bytes)) {
      return arrow::Status::IOError("cannot read ", bytes, " bytes at ", position, " of ", url_);
    }
    bytes = Available(position, bytes);
    for (int64_t done = 0; done < bytes; done += kReadBytes) {
      const auto reply = CallOnce(timeout_, [&](HdfsCall* call) {
        return hdfs_read(call, reader_.get(), position + done, static_cast<uint8_t*>(out) + done,
                         std::min(bytes - done, kReadBytes));
      });
      ARROW_RETURN_NOT_OK(reply.ToStatus("read " + url_));
    }
    return bytes;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t bytes,
                                                       bool allow_short_read) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(Available(position, bytes)));
    ARROW_RETURN_NOT_OK(ReadAt(position, bytes, allow_short_read, buffer->mutable_data()));
    return buffer;
  }

  // Arrow's own versions of these two take a lock and call Read.
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t bytes, void* out) override {
    return ReadAt(position, bytes, /*allow_short_read=*/true, out);
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t bytes) override {
    return ReadAt(position, bytes, /*allow_short_read=*/true);
  }

  arrow::Result<int64_t> Read(int64_t bytes, void* out) override {
    ARROW_ASSIGN_OR_RAISE(bytes, ReadAt(position_, bytes, out));
    position_ += bytes;
    return bytes;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t bytes) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, ReadAt(position_, bytes));
    position_ += buffer->size();
    return buffer;
  }

  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Result<int64_t> GetSize() override { return size_; }

  arrow::Status Close() override {
    reader_.reset();
    return arrow::Status::OK();
  }
  bool closed() const override { return !reader_; }

 private:
  int64_t Available(int64_t position, int64_t bytes) const {
    return std::max<int64_t>(std::min(bytes, size_ - position), 0);
  }

  std::unique_ptr<HdfsReader, void (*)(HdfsReader*)> reader_;
  int64_t size_;
  int64_t position_ = 0;
  std::string url_;
  std::chrono::milliseconds timeout_;
};

class OutputFile final : public arrow::io::OutputStream {
 public:
  OutputFile(HdfsWriter* writer, std::string url, std::chrono::milliseconds timeout)
      : writer_(writer, hdfs_writer_free), url_(std::move(url)), timeout_(timeout) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t bytes) override {
    for (int64_t done = 0; done < bytes; done += kWriteBytes) {
      ARROW_RETURN_NOT_OK(Transfer([&](HdfsCall* call) {
        return hdfs_write(call, writer_.get(), static_cast<const uint8_t*>(data) + done,
                          std::min(bytes - done, kWriteBytes));
      }));
    }
    size_ += bytes;
    return arrow::Status::OK();
  }

  arrow::Status Close() override {
    if (closed()) return arrow::Status::OK();
    ARROW_RETURN_NOT_OK(Transfer([&](HdfsCall* call) { return hdfs_close(call, writer_.get()); }));
    writer_.reset();
    return arrow::Status::OK();
  }

  bool closed() const override { return !writer_; }
  arrow::Result<int64_t> Tell() const override { return size_; }

 private:
  // A failure sticks, so that a file with a hole in it can never be completed.
  arrow::Status Transfer(const std::function<HdfsOutcome(HdfsCall*)>& step) {
    if (closed()) return arrow::Status::Invalid(url_, " is closed");
    if (status_.ok()) status_ = CallOnce(timeout_, step).ToStatus("write " + url_);
    return status_;
  }

  std::unique_ptr<HdfsWriter, void (*)(HdfsWriter*)> writer_;
  std::string url_;
  std::chrono::milliseconds timeout_;
  int64_t size_ = 0;
  arrow::Status status_;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> WrapHdfsReader(HdfsReader* reader, int64_t size, std::string url,
                                                            std::chrono::milliseconds timeout) {
  return std::make_shared<InputFile>(reader, size, std::move(url), timeout);
}

std::shared_ptr<arrow::io::OutputStream> WrapHdfsWriter(HdfsWriter* writer, std::string url,
                                                        std::chrono::milliseconds timeout) {
  return std::make_shared<OutputFile>(writer, std::move(url), timeout);
}

}  // namespace sluice::storage
