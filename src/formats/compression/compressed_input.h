#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/column_builder.h"
#include "formats/compression/decompressor.h"

// What the decompressors share.
namespace sluice::formats {

// The bytes of a compressed file, with look-ahead. A view lasts until the next Peek or Take.
class CompressedInput {
 public:
  CompressedInput(std::shared_ptr<arrow::io::InputStream> in, std::string file, std::string_view codec)
      : in_(std::move(in)), file_(std::move(file)), codec_(codec) {}

  const std::string& file() const { return file_; }

  // All that is buffered: at least `bytes`, unless the file ends first.
  std::string_view Peek(int64_t bytes = 1);
  void Skip(int64_t bytes) { position_ += bytes; }

  // These fail if the file ends first.
  std::string_view Take(int64_t bytes);
  uint64_t TakeLittleEndian(int bytes);
  uint64_t TakeBigEndian(int bytes);

  // Fails unless the file starts with `magic`.
  void ExpectMagic(std::string_view magic);
  // Whether another member follows. Zeros that pad the file are passed over.
  bool HasNextMember(std::string_view magic);

  [[noreturn]] void Fail(std::string_view problem) const;
  [[noreturn]] void FailCutShort() const { Fail("it is cut short; was it copied to its end?"); }

 private:
  std::shared_ptr<arrow::io::InputStream> in_;
  std::string file_;
  std::string_view codec_;
  ByteBuffer buffer_;
  int64_t position_ = 0;
  bool at_end_ = false;
};

// A file that is one entry.
class StreamDecompressor : public Decompressor {
 public:
  explicit StreamDecompressor(CompressedInput input) : input_(std::move(input)) {}

  std::optional<std::string> NextEntry() final {
    return std::exchange(started_, true) ? std::nullopt : std::optional(input_.file());
  }

 protected:
  CompressedInput& input() { return input_; }

 private:
  CompressedInput input_;
  bool started_ = false;
};

std::unique_ptr<Decompressor> ReadGzip(CompressedInput input);
std::unique_ptr<Decompressor> ReadBzip2(CompressedInput input);
std::unique_ptr<Decompressor> ReadZip(CompressedInput input);
std::unique_ptr<Decompressor> ReadHadoopSnappy(CompressedInput input);
std::unique_ptr<Decompressor> ReadDeflate(CompressedInput input);
std::unique_ptr<Decompressor> ReadZstd(CompressedInput input);
std::unique_ptr<Decompressor> ReadLzop(CompressedInput input);
std::unique_ptr<Decompressor> ReadHadoopLz4(CompressedInput input);
std::unique_ptr<Decompressor> ReadHadoopLzo(CompressedInput input);
std::unique_ptr<Decompressor> ReadFramingSnappy(CompressedInput input);

}  // namespace sluice::formats
