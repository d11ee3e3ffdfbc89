#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/column_builder.h"
#include "formats/compression/block_codec.h"

namespace sluice::formats::orc {

// Readers allocate this much for each stream that they read.
inline constexpr int64_t kBlockBytes = 64 << 10;

// Cuts bytes into ORC's compression blocks. Finished streams may be joined end to end.
class StreamWriter {
 public:
  struct Position {
    uint64_t block = 0;     // Where its block starts; without a codec, where it is.
    uint64_t in_block = 0;  // Bytes before it in that block, once decompressed.
  };

  // `expected_bytes` is the length before compression, if known.
  explicit StreamWriter(BlockCodec codec, int64_t expected_bytes = 0);

  void Write(std::string_view bytes);
  Position position() const;
  std::shared_ptr<arrow::Buffer> Finish();

 private:
  void WriteBlock(std::string_view block);

  BlockCodec codec_;
  ByteBuffer pending_;
  ByteBuffer blocks_;
};

// A whole stream.
std::shared_ptr<arrow::Buffer> Compress(BlockCodec codec, std::string_view bytes);

}  // namespace sluice::formats::orc
