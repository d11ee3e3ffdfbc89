#include "formats/compression/compressed_input.h"

#include <arrow/io/interfaces.h>

#include <cstring>
#include <ranges>

#include "base/arrow_status.h"

namespace sluice::formats {

std::string_view CompressedInput::Peek(int64_t bytes) {
  constexpr int64_t kReadSize = 128 << 10;
  while (!at_end_ && buffer_.size() - position_ < bytes) {
    if (position_ > 0) std::memmove(buffer_.data(), buffer_.data() + position_, buffer_.size() - position_);
    buffer_.Advance(-std::exchange(position_, 0));
    const int64_t got = Unwrap(in_->Read(kReadSize, buffer_.Reserve(kReadSize)));
    at_end_ = got == 0;
    buffer_.Advance(got);
  }
  return buffer_.view().substr(position_);
}

std::string_view CompressedInput::Take(int64_t bytes) {
  const std::string_view taken = Peek(bytes).substr(0, bytes);
  if (std::ssize(taken) < bytes) FailCutShort();
  Skip(bytes);
  return taken;
}

uint64_t CompressedInput::TakeLittleEndian(int bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : Take(bytes) | std::views::reverse) value = value << 8 | byte;
  return value;
}

uint64_t CompressedInput::TakeBigEndian(int bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : Take(bytes)) value = value << 8 | byte;
  return value;
}

void CompressedInput::ExpectMagic(std::string_view magic) {
  const std::string_view head = Peek(512);
  if (head.starts_with(magic)) return;
  Fail(fmt::format("it is {}", DescribeBinaryFile(head).value_or(
                                   "not in that format; for plain text, remove the reader's `compress`")));
}

bool CompressedInput::HasNextMember(std::string_view magic) {
  while (Peek().starts_with('\0')) Skip(1);
  const std::string_view next = Peek(std::ssize(magic));
  if (!next.empty() && !next.starts_with(magic)) Fail("other data follows its end");
  return !next.empty();
}

void CompressedInput::Fail(std::string_view problem) const {
  Throw(ErrorKind::kFatal, "cannot read {} as {}: {}", file_, codec_, problem);
}

}  // namespace sluice::formats
