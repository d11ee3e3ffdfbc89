#include "formats/compression/lzo.h"

namespace sluice::formats {
namespace {

class LzoBlock {
 public:
  LzoBlock(std::string_view in, std::span<char> out) : in_(in), out_(out) {}

  // An instruction copies from earlier output, and its last two bits give up to three literals to follow.
  // What one below 16 means depends on how many literals came before it.
  std::optional<size_t> Decompress() {
    constexpr size_t kEndMark = 16'384;
    size_t literals = 0;
    if (!in_.empty() && static_cast<uint8_t>(in_[0]) > 17) CopyLiterals(literals = Byte() - 17);
    while (ok_) {
      size_t bits = Byte();
      if (bits < 16 && literals == 0) {
        CopyLiterals(literals = 3 + Length(bits, 15));
        continue;
      }
      if (bits < 16) {
        CopyMatch(literals < 4 ? 2 : 3, (Byte() << 2) + (bits >> 2) + (literals < 4 ? 1 : 2049));
      } else if (bits < 64) {
        const size_t length = 2 + Length(bits, bits < 32 ? 7 : 31);
        const size_t base = bits < 32 ? kEndMark + ((bits & 8) << 11) : 1;
        bits = Byte();
        bits |= Byte() << 8;
        if (base == kEndMark && bits >> 2 == 0)
          return ok_ && in_.empty() ? std::optional(size_) : std::nullopt;
        CopyMatch(length, base + (bits >> 2));
      } else {
        CopyMatch((bits >> 5) + 1, (Byte() << 3) + (bits >> 2 & 7) + 1);
      }
      CopyLiterals(literals = bits & 3);
    }
    return std::nullopt;
  }

 private:
  size_t Byte() {
    ok_ = ok_ && !in_.empty();
    if (!ok_) return 1;
    const auto byte = static_cast<uint8_t>(in_[0]);
    in_.remove_prefix(1);
    return byte;
  }

  // Zero in the instruction means that the length goes on in the next bytes.
  size_t Length(size_t bits, size_t mask) {
    if ((bits & mask) != 0) return bits & mask;
    size_t length = mask;
    size_t byte = Byte();
    for (; byte == 0; byte = Byte()) length += 255;
    return length + byte;
  }

  void CopyLiterals(size_t count) {
    ok_ = ok_ && count <= in_.size() && count <= out_.size() - size_;
    if (!ok_) return;
    size_ += in_.copy(out_.data() + size_, count);
    in_.remove_prefix(count);
  }

  void CopyMatch(size_t count, size_t distance) {
    ok_ = ok_ && distance <= size_ && count <= out_.size() - size_;
    if (!ok_) return;
    char* const to = out_.data() + size_;
    const char* const from = to - distance;
    for (size_t i = 0; i < count; ++i) to[i] = from[i];  // They may overlap.
    size_ += count;
  }

  std::string_view in_;
  std::span<char> out_;
  size_t size_ = 0;
  bool ok_ = true;
};

}  // namespace

std::optional<size_t> DecompressLzo(std::string_view in, std::span<char> out) {
  return LzoBlock(in, out).Decompress();
}

}  // namespace sluice::formats
