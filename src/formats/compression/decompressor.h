#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::formats {

enum class ReadCodec {
  kNone,
  kGzip,
  kBzip2,
  kZip,
  kDeflate,
  kZstd,
  kLzop,
  kHadoopLzo,
  kHadoopLz4,
  kHadoopSnappy,
  kFramingSnappy
};

// From the job's `compress`, in any letter case. Nothing for a codec that cannot be read.
std::optional<ReadCodec> FindReadCodec(std::string_view name);

// If `head`, the first bytes of a file, is not text: what it is and what to do, to follow "the file is".
std::optional<std::string_view> DescribeBinaryFile(std::string_view head);

// Streams the content of one file, in bounded memory. Damaged or cut data throws kFatal, naming the file.
class Decompressor {
 public:
  virtual ~Decompressor() = default;

  // Moves to the next entry, once the current one has been read to its end, and names it for people.
  // Only a zip file can have other than one entry.
  virtual std::optional<std::string> NextEntry() = 0;

  // Returns 0 only at the entry's end, after its checksum has passed.
  virtual int64_t Read(char* out, int64_t capacity) = 0;
};

std::unique_ptr<Decompressor> OpenDecompressor(ReadCodec codec, std::shared_ptr<arrow::io::InputStream> in,
                                               std::string file);

}  // namespace sluice::formats
