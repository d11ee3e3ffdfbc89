#pragma once

#include <cstdint>
#include <span>

#include "base/column_builder.h"

namespace sluice::formats::orc {

enum class Sign { kUnsigned, kSigned };

// These append whole runs, so that what two calls append can be read as one stream.

// Integer run-length encoding, version 2.
void EncodeIntegers(std::span<const int64_t> values, Sign sign, ByteBuffer& out);
void EncodeRepeatedInteger(int64_t value, int64_t count, Sign sign, ByteBuffer& out);

// Byte run-length encoding.
void EncodeBytes(std::span<const uint8_t> values, ByteBuffer& out);

}  // namespace sluice::formats::orc
