#include "formats/compression/stream_compressor.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"

namespace sluice::formats {

StreamCompressor::StreamCompressor(const EncoderResources& resources, int64_t block_bytes,
                                   CompressFunction compress)
    : out_(resources.out),
      block_bytes_(block_bytes),
      compress_(compress),
      tasks_(*resources.cpu, std::min(resources.memory_bytes / 2, 4 * block_bytes * resources.cpu->size()),
             [this](const Block& block) { WriteBlock(block); }) {}

void StreamCompressor::Write(const std::shared_ptr<arrow::Buffer>& bytes) {
  constexpr size_t kMaxPending = 1024;  // Each buffer costs memory, however few its bytes.
  for (int64_t at = 0; at < bytes->size();) {
    const int64_t length = std::min(bytes->size() - at, block_bytes_ - pending_bytes_);
    pending_.push_back(arrow::SliceBuffer(bytes, at, length));
    pending_bytes_ += length;
    at += length;
    if (pending_bytes_ == block_bytes_ || pending_.size() == kMaxPending) SubmitPending();
  }
}

void StreamCompressor::Finish() {
  if (!pending_.empty()) SubmitPending();
  tasks_.Drain();
  WriteTrailer();
}

void StreamCompressor::Emit(std::string_view bytes) { Check(out_->Write(bytes)); }

void StreamCompressor::SubmitPending() {
  pending_bytes_ = 0;
  tasks_.Submit(block_bytes_, [compress = compress_, buffers = std::exchange(pending_, {})] {
    std::vector<std::string_view> inputs;
    inputs.reserve(buffers.size());
    for (const auto& buffer : buffers) inputs.emplace_back(*buffer);
    return compress(inputs);
  });
}

}  // namespace sluice::formats
