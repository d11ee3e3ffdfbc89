#pragma once

#include <span>
#include <string_view>

#include "base/column_builder.h"

namespace sluice::formats {

enum class DeflateEffort { kFast, kSmall };

enum class DeflateFraming {
  kRaw,      // A whole stream, without a header.
  kGzip,     // A whole gzip member.
  kSegment,  // Raw blocks that end on a byte and are not final, so that more may follow.
};

// Appends the compressed form of `inputs`, taken as one run of bytes.
void Deflate(std::span<const std::string_view> inputs, DeflateEffort effort, DeflateFraming framing,
             ByteBuffer& out);

}  // namespace sluice::formats
