#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "formats/file_encoder.h"
#include "formats/ordered_tasks.h"

namespace sluice::formats {

// Compresses a file block by block on the pool, and joins the blocks into one stream: DataX's
// readers, among others, stop after the first member of a concatenated file.
class StreamCompressor {
 public:
  virtual ~StreamCompressor() = default;

  void Write(const std::shared_ptr<arrow::Buffer>& bytes);
  void Finish();

 protected:
  struct Block {
    std::shared_ptr<arrow::Buffer> compressed;
    int64_t size = 0;  // As the codec counts it.
    uint32_t checksum = 0;
  };
  using CompressFunction = Block (*)(std::span<const std::string_view>);

  StreamCompressor(const EncoderResources& resources, int64_t block_bytes, CompressFunction compress);

  virtual void WriteBlock(const Block& block) = 0;
  virtual void WriteTrailer() = 0;

  void Emit(std::string_view bytes);

 private:
  void SubmitPending();

  std::shared_ptr<arrow::io::OutputStream> out_;
  int64_t block_bytes_;
  CompressFunction compress_;
  std::vector<std::shared_ptr<arrow::Buffer>> pending_;
  int64_t pending_bytes_ = 0;
  OrderedTasks<Block> tasks_;
};

std::unique_ptr<StreamCompressor> MakeGzipCompressor(const EncoderResources& resources);
std::unique_ptr<StreamCompressor> MakeBzip2Compressor(const EncoderResources& resources);

}  // namespace sluice::formats
