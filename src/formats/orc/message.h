#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "formats/bytes.h"

namespace sluice::formats::orc {

// A protobuf message in its wire form. ORC's metadata is the messages of orc_proto.proto.
class Message {
 public:
  Message& Unsigned(int field, uint64_t value) {
    Tag(field, kVarint);
    AppendVarint(value, bytes_);
    return *this;
  }
  Message& Signed(int field, int64_t value) { return Unsigned(field, ZigZag(value)); }
  Message& Double(int field, double value) {
    Tag(field, kFixed64);
    bytes_.AppendValue(value);
    return *this;
  }
  Message& Bytes(int field, std::string_view value) {
    Tag(field, kSized);
    AppendVarint(value.size(), bytes_);
    if (!value.empty()) bytes_.Append(value);
    return *this;
  }
  Message& Child(int field, const Message& child) { return Bytes(field, child.view()); }
  Message& Packed(int field, std::span<const uint64_t> values) {
    ByteBuffer packed;
    for (const uint64_t value : values) AppendVarint(value, packed);
    return values.empty() ? *this : Bytes(field, packed.view());
  }

  std::string_view view() const { return bytes_.view(); }

 private:
  enum WireType { kVarint = 0, kFixed64 = 1, kSized = 2 };

  void Tag(int field, WireType type) { AppendVarint(field << 3 | type, bytes_); }

  ByteBuffer bytes_;
};

}  // namespace sluice::formats::orc
