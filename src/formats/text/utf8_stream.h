#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/column_builder.h"
#include "convert/charset.h"
#include "formats/compression/decompressor.h"
#include "formats/text/text_layout.h"

namespace sluice::formats {

// One entry of a file as UTF-8, without its byte-order mark. Bytes that are no character come out as
// invalid UTF-8, for the parser to reject row by row.
class Utf8Stream {
 public:
  // Throws kFatal if the entry is plainly not text.
  Utf8Stream(Decompressor& bytes, const std::string& name, const TextLayout& layout);

  // Appends until `out` holds about `size` bytes or the entry ends.
  void Fill(ByteBuffer& out, int64_t size);
  bool at_end() const { return at_end_ && head_.empty(); }

 private:
  // Appends the head, or at most `size` further bytes, as they are.
  void ReadBytes(ByteBuffer& out, int64_t size);

  Decompressor& bytes_;
  std::string head_;  // Read to be looked at, and not yet passed on.
  bool at_end_ = false;
  std::optional<convert::StreamDecoder> decoder_;
};

}  // namespace sluice::formats
