#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "formats/columnar/columnar_encoder.h"
#include "formats/compression/block_codec.h"

namespace sluice::formats::orc {

// A stripe's three parts, in the order written.
struct Stripe {
  using Buffers = std::vector<std::shared_ptr<arrow::Buffer>>;

  Buffers index;
  Buffers data;
  Buffers footer;
  std::vector<Statistics> statistics;  // By column.
};

// Joins each column's pages into streams, and builds the row index that points into them.
Stripe AssembleStripe(const arrow::Schema& schema, const std::vector<ColumnChunk>& columns, int64_t rows,
                      BlockCodec codec);

}  // namespace sluice::formats::orc
