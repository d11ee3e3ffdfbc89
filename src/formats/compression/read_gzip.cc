#include <isa-l/igzip_lib.h>

#include "formats/compression/compressed_input.h"

namespace sluice::formats {
namespace {

constexpr std::string_view kMagic = "\x1F\x8B";

class GzipDecompressor final : public StreamDecompressor {
 public:
  explicit GzipDecompressor(CompressedInput compressed) : StreamDecompressor(std::move(compressed)) {
    input().ExpectMagic(kMagic);
    StartMember();
  }

  int64_t Read(char* out, int64_t capacity) override {
    while (true) {
      if (state_.block_state == ISAL_BLOCK_FINISH) {
        if (!input().HasNextMember(kMagic)) return 0;
        StartMember();
      }
      const std::string_view in = input().Peek();
      state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(in.data()));
      state_.avail_in = in.size();
      state_.next_out = reinterpret_cast<uint8_t*>(out);
      state_.avail_out = capacity;
      const int status = isal_inflate(&state_);
      if (status == ISAL_INCORRECT_CHECKSUM) input().Fail("its checksum does not match");
      if (status != ISAL_DECOMP_OK) input().Fail("its data is damaged");
      input().Skip(std::ssize(in) - state_.avail_in);
      if (state_.avail_out < capacity) return capacity - state_.avail_out;
      if (in.empty() && state_.block_state != ISAL_BLOCK_FINISH) input().FailCutShort();
    }
  }

 private:
  void StartMember() {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
    // isal_inflate forgets a header's flags between calls, so it must be given all of the header at once.
    input().Peek(80 << 10);
  }

  inflate_state state_;
};

}  // namespace

std::unique_ptr<Decompressor> ReadGzip(CompressedInput input) {
  return std::make_unique<GzipDecompressor>(std::move(input));
}

}  // namespace sluice::formats
