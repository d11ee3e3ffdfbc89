#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/column_builder.h"
#include "formats/table/table_file.h"

// What SequenceFile and RCFile share.
namespace sluice::formats::hadoop {

// Takes Hadoop's encodings off the front of some bytes, and throws if they end first.
class Bytes {
 public:
  explicit Bytes(std::string_view bytes = {}) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  std::string_view Take(int64_t size);
  int64_t TakeBigEndian(int size);  // Signed.
  int64_t TakeVarint();
  std::string_view TakeText() { return Take(TakeVarint()); }

 private:
  std::string_view rest_;
};

[[noreturn]] void FailDamaged();

struct Header {
  std::string value_class;
  ReadCodec codec = ReadCodec::kNone;
  bool has_blocks = false;
  std::map<std::string, std::string> metadata;
  std::string sync;  // With the -1 that goes before it.
  int64_t size = 0;
  int64_t file_size = 0;
};

Header ReadHeader(const FileInput& in);

// Where the next sync marker starts, or the file's size.
int64_t FindSync(const FileInput& in, const Header& header, int64_t offset);

// The records of one range, in order. No piece may pass `max_bytes`, packed or not.
class Records {
 public:
  Records(FileInput in, const Header& header, ByteRange range, int64_t max_bytes);

  // Passes over sync markers. False at the range's end.
  bool Next();

  // A view lasts until the next call.
  std::string_view Take(int64_t size);
  int64_t TakeInt() { return Bytes(Take(4)).TakeBigEndian(4); }
  int64_t TakeVarint();
  void Skip(int64_t size);
  // Takes `size` bytes and leaves them in `out`, decompressed by the file's codec.
  std::string_view Unpack(int64_t size, ByteBuffer& out);

 private:
  std::string_view Peek(int64_t size);
  void CheckSize(int64_t size) const;

  FileInput in_;
  const Header& header_;
  int64_t position_;
  const int64_t end_;
  const int64_t max_bytes_;
  std::shared_ptr<arrow::Buffer> buffer_;
  std::string_view unread_;
};

// Appends text in the layout's encoding to a utf8 column. What is not in that encoding gets a reject.
class TextCells {
 public:
  explicit TextCells(const TextLayout& layout);

  void Append(std::string_view text, int column, ColumnBuilder& out, std::vector<Reject>& rejects);

 private:
  const TextLayout& layout_;
  std::optional<convert::Transcoder> transcoder_;
  ByteBuffer unescaped_;
};

}  // namespace sluice::formats::hadoop
