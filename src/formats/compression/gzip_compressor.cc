#include <arrow/buffer.h>
#include <isa-l/crc.h>
#include <zlib.h>

#include "formats/compression/deflate.h"
#include "formats/compression/stream_compressor.h"

namespace sluice::formats {
namespace {

using namespace std::string_view_literals;

// RFC 1952. Deflate blocks that end on a byte can follow each other, and CRCs can be combined.
class GzipCompressor final : public StreamCompressor {
 public:
  explicit GzipCompressor(const EncoderResources& resources)
      : StreamCompressor(resources, 1 << 20, Compress) {}

 private:
  static Block Compress(std::span<const std::string_view> inputs) {
    Block block;
    for (const std::string_view input : inputs) {
      block.size += std::ssize(input);
      block.checksum =
          crc32_gzip_refl(block.checksum, reinterpret_cast<const uint8_t*>(input.data()), input.size());
    }
    ByteBuffer compressed;
    compressed.Reserve(2 * block.size);
    Deflate(inputs, DeflateEffort::kSmall, DeflateFraming::kSegment, compressed);
    block.compressed = compressed.Finish();
    return block;
  }

  void WriteBlock(const Block& block) override {
    StartOnce();
    Emit(std::string_view(*block.compressed));
    crc_ = crc32_combine(crc_, block.checksum, block.size);
    size_ += block.size;
  }

  void WriteTrailer() override {
    StartOnce();
    ByteBuffer trailer;
    trailer.Append("\x03\x00"sv);  // An empty final block.
    trailer.AppendValue(crc_);
    trailer.AppendValue(static_cast<uint32_t>(size_));
    Emit(trailer.view());
  }

  // Deflate, no name, no time, Unix.
  void StartOnce() {
    if (size_ == 0) Emit("\x1f\x8b\x08\0\0\0\0\0\0\x03"sv);
  }

  uint32_t crc_ = 0;
  int64_t size_ = 0;
};

}  // namespace

std::unique_ptr<StreamCompressor> MakeGzipCompressor(const EncoderResources& resources) {
  return std::make_unique<GzipCompressor>(resources);
}

}  // namespace sluice::formats
