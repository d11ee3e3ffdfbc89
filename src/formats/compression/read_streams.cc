// The codecs that Arrow can stream: zlib's format, which is Hadoop's default, and zstd.
#include <arrow/util/compression.h>

#include "base/arrow_status.h"
#include "formats/compression/compressed_input.h"

namespace sluice::formats {
namespace {

class ArrowDecompressor final : public StreamDecompressor {
 public:
  ArrowDecompressor(CompressedInput compressed, arrow::Compression::type codec)
      : StreamDecompressor(std::move(compressed)),
        stream_(Unwrap(Unwrap(arrow::util::Codec::Create(codec))->MakeDecompressor())) {}

  int64_t Read(char* out, int64_t capacity) override {
    while (true) {
      const std::string_view in = input().Peek();
      if (stream_->IsFinished()) {
        if (in.empty()) return 0;
        Check(stream_->Reset());
      }
      const auto step = stream_->Decompress(std::ssize(in), reinterpret_cast<const uint8_t*>(in.data()),
                                            capacity, reinterpret_cast<uint8_t*>(out));
      if (!step.ok()) input().Fail("its data is damaged, or in another codec");
      input().Skip(step->bytes_read);
      if (step->bytes_written > 0) return step->bytes_written;
      if (step->bytes_read == 0 && !stream_->IsFinished()) input().FailCutShort();
    }
  }

 private:
  std::shared_ptr<arrow::util::Decompressor> stream_;
};

}  // namespace

std::unique_ptr<Decompressor> ReadDeflate(CompressedInput input) {
  return std::make_unique<ArrowDecompressor>(std::move(input), arrow::Compression::GZIP);
}

std::unique_ptr<Decompressor> ReadZstd(CompressedInput input) {
  return std::make_unique<ArrowDecompressor>(std::move(input), arrow::Compression::ZSTD);
}

}  // namespace sluice::formats
