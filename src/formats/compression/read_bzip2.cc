#include <bzlib.h>

#include <new>

#include "formats/compression/compressed_input.h"

namespace sluice::formats {
namespace {

constexpr std::string_view kMagic = "BZh";

class Bzip2Decompressor final : public StreamDecompressor {
 public:
  explicit Bzip2Decompressor(CompressedInput compressed) : StreamDecompressor(std::move(compressed)) {
    input().ExpectMagic(kMagic);
  }
  ~Bzip2Decompressor() override { BZ2_bzDecompressEnd(&stream_); }

  int64_t Read(char* out, int64_t capacity) override {
    while (true) {
      if (stream_.state == nullptr) {
        if (!input().HasNextMember(kMagic)) return 0;
        if (BZ2_bzDecompressInit(&stream_, /*verbosity=*/0, /*small=*/0) != BZ_OK) throw std::bad_alloc();
      }
      const std::string_view in = input().Peek();
      stream_.next_in = const_cast<char*>(in.data());
      stream_.avail_in = in.size();
      stream_.next_out = out;
      stream_.avail_out = capacity;
      const int status = BZ2_bzDecompress(&stream_);
      if (status != BZ_OK && status != BZ_STREAM_END) input().Fail("its data is damaged");
      input().Skip(std::ssize(in) - stream_.avail_in);
      if (status == BZ_STREAM_END) BZ2_bzDecompressEnd(&stream_);
      if (stream_.avail_out < capacity) return capacity - stream_.avail_out;
      if (in.empty() && status == BZ_OK) input().FailCutShort();
    }
  }

 private:
  bz_stream stream_{};
};

}  // namespace

std::unique_ptr<Decompressor> ReadBzip2(CompressedInput input) {
  return std::make_unique<Bzip2Decompressor>(std::move(input));
}

}  // namespace sluice::formats
