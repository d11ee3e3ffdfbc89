#include "formats/bytes.h"

#include <arrow/buffer.h>

#include "base/arrow_status.h"

namespace sluice::formats {

std::shared_ptr<arrow::Buffer> FinishCompact(ByteBuffer& bytes) {
  // A copy of a huge buffer would cost more memory than its spare room, which was never touched.
  constexpr int64_t kHuge = 8 << 20;
  auto buffer = bytes.Finish();
  if (buffer->size() >= kHuge || buffer->size() >= buffer->capacity() / 8 * 7) return buffer;
  return Unwrap(buffer->CopySlice(0, buffer->size()));
}

}  // namespace sluice::formats
