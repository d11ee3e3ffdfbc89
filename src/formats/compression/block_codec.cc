#include "formats/compression/block_codec.h"

#include <arrow/util/compression.h>

#include <cstdint>

#include "base/arrow_status.h"
#include "formats/compression/deflate.h"

namespace sluice::formats {
namespace {

template <arrow::Compression::type Type, int Level = arrow::util::kUseDefaultCompressionLevel>
void CompressWithArrow(std::string_view block, ByteBuffer& out) {
  thread_local const auto codec = Unwrap(arrow::util::Codec::Create(Type, Level));
  const auto* bytes = reinterpret_cast<const uint8_t*>(block.data());
  const int64_t room = codec->MaxCompressedLen(std::ssize(block), bytes);
  out.Advance(
      Unwrap(codec->Compress(std::ssize(block), bytes, room, reinterpret_cast<uint8_t*>(out.Reserve(room)))));
}

void CompressHadoopLz4(std::string_view block, ByteBuffer& out) {
  constexpr size_t kFrameBytes = 128 << 10;  // A frame must fit the 256 KiB buffer of Hadoop's reader.
  for (size_t at = 0; at < block.size(); at += kFrameBytes) {
    CompressWithArrow<arrow::Compression::LZ4_HADOOP>(block.substr(at, kFrameBytes), out);
  }
}

}  // namespace

void CompressBlock(BlockCodec codec, std::string_view block, ByteBuffer& out) {
  switch (codec) {
    case BlockCodec::kNone:
      return out.Append(block);
    case BlockCodec::kDeflate:
      return Deflate({&block, 1}, DeflateEffort::kFast, DeflateFraming::kRaw, out);
    case BlockCodec::kGzip:
      return Deflate({&block, 1}, DeflateEffort::kFast, DeflateFraming::kGzip, out);
    case BlockCodec::kSnappy:
      return CompressWithArrow<arrow::Compression::SNAPPY>(block, out);
    case BlockCodec::kLz4:
      return CompressWithArrow<arrow::Compression::LZ4>(block, out);
    case BlockCodec::kHadoopLz4:
      return CompressHadoopLz4(block, out);
    case BlockCodec::kZstd:
      return CompressWithArrow<arrow::Compression::ZSTD, 1>(block, out);
    case BlockCodec::kBrotli:
      return CompressWithArrow<arrow::Compression::BROTLI, 1>(block, out);
  }
}

}  // namespace sluice::formats
