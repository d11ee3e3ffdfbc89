// Containers of blocks: Hadoop's, snappy's own framing, and lzop.
#include <isa-l/crc.h>
#include <lz4.h>
#include <snappy.h>
#include <zlib.h>

#include <bit>

#include "formats/compression/compressed_input.h"
#include "formats/compression/lzo.h"

namespace sluice::formats {
namespace {

using namespace std::string_view_literals;

// Hadoop's default is 256 KiB.
constexpr uint64_t kMaxBlockBytes = 64 << 20;
constexpr std::string_view kDamaged = "its data is damaged, or in another codec";

using BlockCodec = std::optional<size_t> (*)(std::string_view in, std::span<char> out);

std::optional<size_t> DecompressSnappy(std::string_view in, std::span<char> out) {
  size_t size = 0;
  const bool ok = snappy::GetUncompressedLength(in.data(), in.size(), &size) && size <= out.size() &&
                  snappy::RawUncompress(in.data(), in.size(), out.data());
  return ok ? std::optional(size) : std::nullopt;
}

std::optional<size_t> DecompressLz4(std::string_view in, std::span<char> out) {
  const int size =
      LZ4_decompress_safe(in.data(), out.data(), static_cast<int>(in.size()), static_cast<int>(out.size()));
  return size >= 0 ? std::optional<size_t>(size) : std::nullopt;
}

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

  std::string_view Uncompress(BlockCodec codec, std::string_view compressed, uint64_t most) {
    most = std::min(most, kMaxBlockBytes);
    const std::optional<size_t> size = codec(compressed, {block_.Reserve(static_cast<int64_t>(most)), most});
    if (!size) input().Fail(kDamaged);
    return {block_.data(), *size};
  }

 private:
  ByteBuffer block_;
  std::string_view unread_;
};

// Each block is its size, then as many chunks as make up that size, each behind its own length.
class HadoopDecompressor final : public BlockDecompressor {
 public:
  HadoopDecompressor(CompressedInput compressed, BlockCodec codec)
      : BlockDecompressor(std::move(compressed)), codec_(codec) {}

 private:
  bool AtEnd() override { return left_in_block_ == 0 && BlockDecompressor::AtEnd(); }

  std::string_view NextBlock() override {
    if (left_in_block_ == 0) left_in_block_ = input().TakeBigEndian(4);
    if (left_in_block_ == 0) return {};
    const uint64_t length = input().TakeBigEndian(4);
    if (length > kMaxBlockBytes) input().Fail("it is not in that format, or has a block of more than 64 MiB");
    const std::string_view chunk = Uncompress(codec_, input().Take(length), left_in_block_);
    left_in_block_ -= chunk.size();
    return chunk;
  }

  const BlockCodec codec_;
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
    const std::string_view data =
        type == kCompressed ? Uncompress(DecompressSnappy, payload, 64 << 10) : payload;
    if (MaskedChecksum(data) != checksum) input().Fail("its checksum does not match");
    return data;
  }
};

class LzopDecompressor final : public BlockDecompressor {
 public:
  explicit LzopDecompressor(CompressedInput compressed) : BlockDecompressor(std::move(compressed)) {
    input().ExpectMagic(kMagic);
  }

 private:
  static constexpr std::string_view kMagic = "\x89LZO\0\r\n\x1A\n"sv;
  enum Flag : uint16_t {
    kAdler = 1,
    kPackedAdler = 2,
    kExtraField = 0x40,
    kCrc = 0x100,
    kPackedCrc = 0x200,
    kFilter = 0x800
  };

  bool AtEnd() override { return !flags_ && !input().HasNextMember(kMagic); }

  uint64_t ReadHeader() {
    input().Take(kMagic.size());
    if (input().TakeBigEndian(2) < 0x0940) input().Fail("it is from an lzop of before 1998");
    input().Take(6);  // Versions, method and level.
    const uint64_t flags = input().TakeBigEndian(4);
    if ((flags & (kFilter | kExtraField)) != 0) input().Fail("it has a filter or an extra field");
    input().Take(12);                            // Mode and time.
    input().Take(input().TakeBigEndian(1) + 4);  // The name, and the header's checksum.
    return flags;
  }

  std::optional<uint64_t> TakeIf(bool is_there) {
    return is_there ? std::optional(input().TakeBigEndian(4)) : std::nullopt;
  }

  std::string_view NextBlock() override {
    if (!flags_) flags_ = ReadHeader();
    const uint64_t flags = *flags_;
    const uint64_t size = input().TakeBigEndian(4);
    if (size == 0) {
      flags_.reset();
      return {};
    }
    const uint64_t packed = input().TakeBigEndian(4);
    if (packed > size || size > kMaxBlockBytes) input().Fail(kDamaged);
    const std::optional<uint64_t> adler = TakeIf((flags & kAdler) != 0);
    const std::optional<uint64_t> crc = TakeIf((flags & kCrc) != 0);
    TakeIf(packed < size && (flags & kPackedAdler) != 0);
    TakeIf(packed < size && (flags & kPackedCrc) != 0);
    std::string_view data = input().Take(packed);
    if (packed < size) data = Uncompress(DecompressLzo, data, size);
    const auto* const bytes = reinterpret_cast<const Bytef*>(data.data());
    if (data.size() != size || (adler && *adler != adler32_z(1, bytes, size)) ||
        (crc && *crc != crc32_z(0, bytes, size))) {
      input().Fail("its checksum does not match");
    }
    return data;
  }

  std::optional<uint64_t> flags_;  // Of the member being read.
};

}  // namespace

std::unique_ptr<Decompressor> ReadHadoopSnappy(CompressedInput input) {
  return std::make_unique<HadoopDecompressor>(std::move(input), DecompressSnappy);
}

std::unique_ptr<Decompressor> ReadHadoopLz4(CompressedInput input) {
  return std::make_unique<HadoopDecompressor>(std::move(input), DecompressLz4);
}

std::unique_ptr<Decompressor> ReadHadoopLzo(CompressedInput input) {
  return std::make_unique<HadoopDecompressor>(std::move(input), DecompressLzo);
}

std::unique_ptr<Decompressor> ReadLzop(CompressedInput input) {
  return std::make_unique<LzopDecompressor>(std::move(input));
}

std::unique_ptr<Decompressor> ReadFramingSnappy(CompressedInput input) {
  return std::make_unique<FramingSnappyDecompressor>(std::move(input));
}

}  // namespace sluice::formats
