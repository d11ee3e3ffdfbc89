#pragma once

#include <cstdint>

#include "formats/columnar/columnar_encoder.h"
#include "formats/compression/block_codec.h"

namespace sluice::formats::orc {

// Fills in the page's share of the column's DATA stream, and of LENGTH or SECONDARY where the type
// has one. Booleans are left as a bitmap, because one page's bits must run on into the next one's.
void EncodePage(BlockCodec codec, const PageInput& input, Page& page);

// ORC stores a time before 1970 that has milliseconds as the second after it, and readers undo that
// only where the stored second is negative. They would show such a time in the last second of 1969
// one second late.
inline bool CanStoreTimestamp(int64_t micros) { return micros >= 0 || micros < -999'000; }

}  // namespace sluice::formats::orc
