#pragma once

#include <cstdint>

#include "base/column_builder.h"
#include "formats/bytes.h"
#include "formats/columnar/columnar_encoder.h"
#include "formats/compression/block_codec.h"

namespace sluice::formats::parquet {

// Fills in the body of a version 1 data page.
void EncodePage(BlockCodec codec, const PageInput& input, Page& page);

// Appends the values in the PLAIN encoding of their physical type.
void EncodePlain(const Values& values, ByteBuffer& out);

// The fewest bytes that hold every value of a decimal type.
int DecimalBytes(const arrow::DataType& decimal);

// Big-endian, in `bytes` bytes. May touch 16.
char* PutDecimal(char* out, Int128 unscaled, int bytes);

}  // namespace sluice::formats::parquet
