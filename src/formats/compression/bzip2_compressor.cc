#include <arrow/buffer.h>
#include <bzlib.h>

#include <bit>

#include "base/error.h"
#include "formats/bytes.h"
#include "formats/compression/stream_compressor.h"

namespace sluice::formats {
namespace {

// A stream is a header, blocks that are not aligned to bytes, and a trailer: a marker and a checksum.
constexpr std::string_view kHeader = "BZh9";
constexpr uint64_t kEndMarker = 0x177245385090;
constexpr int kMarkerBits = 48;
constexpr int kChecksumBits = 32;

// bzip2's first pass can grow its input by a quarter, and this much still makes one 900 kB block.
constexpr int64_t kBlockBytes = 719'000;

// Compresses each block as a stream of its own, then splices the blocks' bits into one stream.
class Bzip2Compressor final : public StreamCompressor {
 public:
  explicit Bzip2Compressor(const EncoderResources& resources)
      : StreamCompressor(resources, kBlockBytes, Compress) {
    bytes_.Append(kHeader);
  }

 private:
  // The result starts after the header, and its size is in bits, without the trailer.
  static Block Compress(std::span<const std::string_view> inputs) {
    ByteBuffer input;
    for (const std::string_view bytes : inputs) input.Append(bytes);
    ByteBuffer stream;
    unsigned size = input.size() + input.size() / 100 + 600;  // The library's stated bound.
    char* start = stream.Reserve(size);
    if (const int code = BZ2_bzBuffToBuffCompress(start, &size, input.data(), input.size(), 9, 0, 0)) {
      Throw(ErrorKind::kFatal, "bzip2 failed with error {}", code);
    }
    stream.Advance(size);

    // The checksum of a stream of one block is that block's, which follows the block's own marker.
    const uint32_t checksum = std::byteswap(Load<uint32_t>(start + kHeader.size() + kMarkerBits / 8));
    constexpr int kTrailerBits = kMarkerBits + kChecksumBits;
    const UInt128 trailer = UInt128{kEndMarker} << kChecksumBits | checksum;
    const UInt128 end = std::byteswap(Load<UInt128>(start + size - sizeof(UInt128)));
    for (int padding = 0; padding < 8; ++padding) {
      if ((end >> padding & ((UInt128{1} << kTrailerBits) - 1)) != trailer) continue;
      auto block = arrow::SliceBuffer(stream.Finish(), kHeader.size());
      return {block, block->size() * 8 - kTrailerBits - padding, checksum};
    }
    Throw(ErrorKind::kFatal, "bzip2 did not write the single block that was expected");
  }

  void WriteBlock(const Block& block) override {
    const uint8_t* bytes = block.compressed->data();
    for (int64_t i = 0; i < block.size / 8; ++i) AppendBits(bytes[i], 8);
    const int rest = block.size % 8;
    AppendBits(bytes[block.size / 8] >> (8 - rest), rest);
    checksum_ = std::rotl(checksum_, 1) ^ block.checksum;
    Emit(bytes_.view());
    bytes_.Clear();
  }

  void WriteTrailer() override {
    AppendBits(kEndMarker, kMarkerBits);
    AppendBits(checksum_, kChecksumBits);
    AppendBits(0, (8 - bit_count_) % 8);
    Emit(bytes_.view());
  }

  void AppendBits(uint64_t value, int count) {
    bits_ = bits_ << count | value;
    for (bit_count_ += count; bit_count_ >= 8; bit_count_ -= 8) {
      bytes_.AppendValue(static_cast<uint8_t>(bits_ >> (bit_count_ - 8)));
    }
  }

  ByteBuffer bytes_;
  uint64_t bits_ = 0;
  int bit_count_ = 0;
  uint32_t checksum_ = 0;
};

}  // namespace

std::unique_ptr<StreamCompressor> MakeBzip2Compressor(const EncoderResources& resources) {
  return std::make_unique<Bzip2Compressor>(resources);
}

}  // namespace sluice::formats
