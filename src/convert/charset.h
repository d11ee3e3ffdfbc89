#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/column_builder.h"

struct UConverter;

namespace sluice::convert {

bool IsAscii(std::string_view bytes);
bool IsValidUtf8(std::string_view bytes);
// Code points in valid UTF-8.
int64_t CountCharacters(std::string_view utf8);

// A character set, by any of its Java or IANA names in any letter case. Cheap to copy, and thread-safe.
class Charset {
 public:
  Charset() = default;  // UTF-8.
  static std::optional<Charset> Find(std::string_view name);

  const std::string& name() const { return name_; }  // As it was given.
  bool is_utf8() const { return is_utf8_; }
  // Whether ASCII text is the same bytes in it: true of GBK, false of UTF-16.
  bool extends_ascii() const { return extends_ascii_; }

 private:
  std::string name_ = "UTF-8";
  bool is_utf8_ = true;
  bool extends_ascii_ = true;
};

struct CloseConverter {
  void operator()(UConverter* converter) const;
};

// Converts whole texts between a charset and UTF-8. For one thread: make one per batch.
// Each call appends to `out`, or returns false and leaves `out` as it was. Nothing is ever replaced.
class Transcoder {
 public:
  explicit Transcoder(const Charset& charset);

  [[nodiscard]] bool Decode(std::string_view bytes, ByteBuffer& out);
  // "UTF-16" starts each text with a byte-order mark; "UTF-16LE" and "UTF-16BE" do not.
  [[nodiscard]] bool Encode(std::string_view utf8, ByteBuffer& out);

 private:
  bool extends_ascii_;
  std::unique_ptr<UConverter, CloseConverter> charset_;  // Null for UTF-8.
  std::unique_ptr<UConverter, CloseConverter> utf8_;
};

// Decodes a stream that arrives in pieces cut anywhere. A byte that is no part of a character comes out
// as x'FF' and two hexadecimal digits. That is not valid UTF-8, so the row that holds it can be found.
class StreamDecoder {
 public:
  explicit StreamDecoder(const Charset& charset);

  void Decode(std::string_view bytes, bool is_last, ByteBuffer& out);

 private:
  std::unique_ptr<UConverter, CloseConverter> charset_;
  std::u16string units_;
};

}  // namespace sluice::convert
