#include <cstdlib>

#include "unit/read_text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sluice::formats;
  if (size < 3) return 0;
  const std::string_view file(reinterpret_cast<const char*>(data) + 3, size - 3);
  if (data[2] % 8 > 5) {
    if (!ChunkingChangesNothing(data[0], data[1], file)) std::abort();
  } else {
    ReadText(file, {.codec = static_cast<ReadCodec>(data[2] % 8), .max_record_bytes = 1 << 16}, 2, 1 << 12);
  }
  return 0;
}
