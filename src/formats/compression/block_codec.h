#pragma once

#include <string_view>

#include "base/column_builder.h"

namespace sluice::formats {

// The codecs that ORC and Parquet apply to one block at a time.
enum class BlockCodec { kNone, kDeflate, kGzip, kSnappy, kLz4, kHadoopLz4, kZstd, kBrotli };

// Appends to `out`. Thread-safe.
void CompressBlock(BlockCodec codec, std::string_view block, ByteBuffer& out);

}  // namespace sluice::formats
