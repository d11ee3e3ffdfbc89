#include "formats/compression/decompressor.h"

#include <arrow/io/interfaces.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "formats/compression/compressed_input.h"

namespace sluice::formats {
namespace {

using namespace std::string_view_literals;

struct Codec {
  ReadCodec id;
  std::string_view name;
  std::unique_ptr<Decompressor> (*open)(CompressedInput);
};

constexpr std::array<Codec, 10> kCodecs = {{
    {ReadCodec::kGzip, "gzip", ReadGzip},
    {ReadCodec::kBzip2, "bzip2", ReadBzip2},
    {ReadCodec::kZip, "zip", ReadZip},
    {ReadCodec::kDeflate, "deflate", ReadDeflate},
    {ReadCodec::kZstd, "zstd", ReadZstd},
    {ReadCodec::kLzop, "lzo", ReadLzop},
    {ReadCodec::kHadoopLzo, "lzo_deflate", ReadHadoopLzo},
    {ReadCodec::kHadoopLz4, "hadoop-lz4", ReadHadoopLz4},
    {ReadCodec::kHadoopSnappy, "hadoop-snappy", ReadHadoopSnappy},
    {ReadCodec::kFramingSnappy, "framing-snappy", ReadFramingSnappy},
}};

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr std::string_view kBzip2 = R"(compressed with bzip2; set "compress": "bzip2")";
constexpr auto kSignatures = std::to_array<Signature>({
    {0, "\x1F\x8B\x08", R"(compressed with gzip; set "compress": "gzip")"},
    {4, "1AY&SY", kBzip2},
    {4, "\x17\x72\x45\x38\x50\x90", kBzip2},
    {0, "PK\x03\x04",
     R"(a zip archive; set "compress": "zip", or if it is an Excel workbook, save it as CSV)"},
    {0, "\xFF\x06\0\0sNaPpY"sv, R"(compressed with snappy; set "compress": "framing-snappy")"},
    {0, "\x89LZO\0"sv, R"(compressed with lzop; set "compress": "lzo")"},
    {0, "\x28\xB5\x2F\xFD", R"(compressed with zstd; set "compress": "zstd")"},
    {0,
     "\xFD"
     "7zXZ",
     "compressed with xz, which Sluice cannot read; unpack it first"},
    {0, "\x04\x22\x4D\x18", "compressed with the lz4 program, which Sluice cannot read; unpack it first"},
    {0, "x\x9C", R"(compressed with deflate; set "compress": "deflate")"},
    {257, "ustar\0"sv, "a tar archive; unpack it first"},
    {257, "ustar  \0"sv, "a tar archive; unpack it first"},
    {0, "\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV"},
    {0, "PAR1\x15", "Parquet, not text"},
    {0, "SEQ\x06", "a Hadoop SequenceFile, not text"},
    {0, "RCF\x01\0\0"sv, "an RCFile, not text"},
    {0, "RCF\x01\x01", "an RCFile, not text"},
});

class Uncompressed final : public Decompressor {
 public:
  Uncompressed(std::shared_ptr<arrow::io::InputStream> in, std::string file)
      : in_(std::move(in)), file_(std::move(file)) {}

  std::optional<std::string> NextEntry() override { return std::exchange(file_, std::nullopt); }
  int64_t Read(char* out, int64_t capacity) override { return Unwrap(in_->Read(capacity, out)); }

 private:
  std::shared_ptr<arrow::io::InputStream> in_;
  std::optional<std::string> file_;
};

}  // namespace

std::optional<ReadCodec> FindReadCodec(std::string_view name) {
  if (name.empty() || EqualsIgnoreCase(name, "none")) return ReadCodec::kNone;
  for (const Codec& codec : kCodecs) {
    if (EqualsIgnoreCase(name, codec.name)) return codec.id;
  }
  return std::nullopt;
}

std::optional<std::string_view> DescribeBinaryFile(std::string_view head) {
  for (const auto& [offset, magic, description] : kSignatures) {
    if (head.size() > offset && head.substr(offset).starts_with(magic)) return description;
  }
  // Text may start with these letters too, but does not go on with control characters.
  if (head.starts_with("ORC") && head.substr(0, 16).contains('\0')) return "ORC, not text";
  return std::nullopt;
}

std::unique_ptr<Decompressor> OpenDecompressor(ReadCodec codec, std::shared_ptr<arrow::io::InputStream> in,
                                               std::string file) {
  if (codec == ReadCodec::kNone) return std::make_unique<Uncompressed>(std::move(in), std::move(file));
  const Codec& found = *std::ranges::find(kCodecs, codec, &Codec::id);
  return found.open(CompressedInput(std::move(in), std::move(file), found.name));
}

}  // namespace sluice::formats
