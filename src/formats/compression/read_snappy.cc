// Snappy's two containers: Hadoop's blocks, and the framing format of its own project.
#include <isa-l/crc.h>
#include <snappy.h>

#include <bit>

#include "formats/compression/compressed_input.h"

namespace sluice::formats {
namespace {

using namespace std::string_view_literals;

// Hadoop's default is 256 KiB.
constexpr uint64_t kMaxBlockBytes = 64 << 20;
constexpr std::string_view kDamaged = "its data is damaged, or in another codec such as lz4 or lzo";

class BlockDecompressor : public StreamDecompressor {
 public:
  using StreamDecompressor::StreamDecompressor;

  int64_t Read(char* out, int64_t capacity) final {
    while (unread_.empty()) {
      if (AtEnd()) return 0;
      unread_ = NextBlock();
    }
    const size_t size = unread_.copy(out, capacity);
    unread_.remove_prefix(size);
    return static_cast<int64_t>(size);
  }

 protected:
  virtual bool AtEnd() { return input().Peek().empty(); }
  virtual std::string_view NextBlock() = 0;

  std::string_view Uncompress(std::string_view compressed) {
    size_t size = 0;
    if (!snappy::GetUncompressedLength(compressed.data(), compressed.size(), &size) ||
        size > kMaxBlockBytes ||
        !snappy::RawUncompress(compressed.data(), compressed.size(), block_.Reserve(size))) {
      input().Fail(kDamaged);
    }
    return {block_.data(), size};
  }

 private:
  ByteBuffer block_;
  std::string_view unread_;
};

// Each block is its size, then as many chunks as make up that size, each behind its own length.
class HadoopSnappyDecompressor final : public BlockDecompressor {
 public:
  using BlockDecompressor::BlockDecompressor;

 private:
  bool AtEnd() override { return left_in_block_ == 0 && BlockDecompressor::AtEnd(); }

  std::string_view NextBlock() override {
    if (left_in_block_ == 0) left_in_block_ = input().TakeBigEndian(4);
    if (left_in_block_ == 0) return {};
    const uint64_t length = input().TakeBigEndian(4);
    if (length > kMaxBlockBytes) input().Fail("it is not in that format, or has a block of more than 64 MiB");
    const std::string_view chunk = Uncompress(input().Take(length));
    if (chunk.size() > left_in_block_) input().Fail(kDamaged);
    left_in_block_ -= chunk.size();
    return chunk;
  }

  uint64_t left_in_block_ = 0;
};

class FramingSnappyDecompressor final : public BlockDecompressor {
 public:
  explicit FramingSnappyDecompressor(CompressedInput compressed) : BlockDecompressor(std::move(compressed)) {
    input().ExpectMagic("\xFF\x06\0\0sNaPpY"sv);
  }

 private:
  static constexpr uint64_t kCompressed = 0;
  static constexpr uint64_t kStored = 1;
  static constexpr uint64_t kFirstSkippable = 0x80;

  static uint32_t MaskedChecksum(std::string_view data) {
    auto* const bytes = reinterpret_cast<unsigned char*>(const_cast<char*>(data.data()));
    return std::rotr(~crc32_iscsi(bytes, static_cast<int>(data.size()), ~0U), 15) + 0xA282EAD8;
  }

  std::string_view NextBlock() override {
    const uint64_t type = input().TakeLittleEndian(1);
    const uint64_t length = input().TakeLittleEndian(3);
    if (type >= kFirstSkippable) return input().Take(length).substr(0, 0);
    if (type > kStored || length < 4) input().Fail(kDamaged);
    const uint64_t checksum = input().TakeLittleEndian(4);
    const std::string_view payload = input().Take(length - 4);
    const std::string_view data = type == kCompressed ? Uncompress(payload) : payload;
    if (MaskedChecksum(data) != checksum) input().Fail("its checksum does not match");
    return data;
  }
};

}  // namespace

std::unique_ptr<Decompressor> ReadHadoopSnappy(CompressedInput input) {
  return std::make_unique<HadoopSnappyDecompressor>(std::move(input));
}

std::unique_ptr<Decompressor> ReadFramingSnappy(CompressedInput input) {
  return std::make_unique<FramingSnappyDecompressor>(std::move(input));
}

}  // namespace sluice::formats
