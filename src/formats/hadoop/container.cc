#include "formats/hadoop/container.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include <array>

#include "base/arrow_status.h"
#include "base/text.h"
#include "formats/text/tokenizer.h"

namespace sluice::formats::hadoop {
namespace {

constexpr int64_t kReadBytes = 1 << 20;
constexpr std::string_view kSyncEscape = "\xFF\xFF\xFF\xFF";

ReadCodec CodecOf(std::string_view java_class) {
  constexpr auto kCodecs = std::to_array<std::pair<std::string_view, ReadCodec>>({
      {".DefaultCodec", ReadCodec::kDeflate},
      {".DeflateCodec", ReadCodec::kDeflate},
      {".GzipCodec", ReadCodec::kGzip},
      {".BZip2Codec", ReadCodec::kBzip2},
      {".SnappyCodec", ReadCodec::kHadoopSnappy},
      {".Lz4Codec", ReadCodec::kHadoopLz4},
      {".LzoCodec", ReadCodec::kHadoopLzo},
      {".LzopCodec", ReadCodec::kLzop},
      {".ZStandardCodec", ReadCodec::kZstd},
  });
  for (const auto& [name, codec] : kCodecs) {
    if (java_class.ends_with(name)) return codec;
  }
  Throw(ErrorKind::kFatal, "Sluice does not know its codec, {}", Excerpt(java_class));
}

}  // namespace

void FailDamaged() { Throw(ErrorKind::kFatal, "it is damaged, or cut short"); }

std::string_view Bytes::Take(int64_t size) {
  if (size < 0 || size > std::ssize(rest_)) FailDamaged();
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

int64_t Bytes::TakeBigEndian(int size) {
  uint64_t value = 0;
  for (const uint8_t byte : Take(size)) value = value << 8 | byte;
  return static_cast<int64_t>(value << (64 - 8 * size)) >> (64 - 8 * size);
}

// A first byte below -112 gives the sign and how many bytes follow.
int64_t Bytes::TakeVarint() {
  const int64_t first = TakeBigEndian(1);
  if (first >= -112) return first;
  const bool negative = first < -120;
  uint64_t value = 0;
  for (const uint8_t byte : Take((negative ? -120 : -112) - first)) value = value << 8 | byte;
  return static_cast<int64_t>(negative ? ~value : value);
}

Header ReadHeader(const FileInput& in) {
  Header header{.file_size = Unwrap(in->GetSize())};
  const auto head = Unwrap(in->ReadAt(0, 64 << 10));
  Bytes bytes{std::string_view(*head)};
  const std::string_view magic = bytes.Take(4);
  const bool is_sequence = magic == "SEQ\x06";
  if (!is_sequence && magic != "RCF\x01") Throw(ErrorKind::kFatal, "its version, {}, is unknown", +magic[3]);
  if (is_sequence) {
    bytes.TakeText();
    header.value_class = bytes.TakeText();
  }
  const int64_t is_compressed = bytes.TakeBigEndian(1);
  const int64_t has_blocks = is_sequence ? bytes.TakeBigEndian(1) : 0;
  if (has_blocks < 0 || has_blocks > is_compressed || is_compressed > 1) FailDamaged();
  header.has_blocks = has_blocks == 1;
  if (is_compressed == 1) header.codec = CodecOf(bytes.TakeText());
  for (int64_t pairs = bytes.TakeBigEndian(4); pairs != 0; --pairs) {
    const std::string key(bytes.TakeText());
    header.metadata[key] = bytes.TakeText();
  }
  header.sync = std::string(kSyncEscape).append(bytes.Take(16));
  header.size = head->size() - std::ssize(bytes.rest());
  return header;
}

int64_t FindSync(const FileInput& in, const Header& header, int64_t offset) {
  for (offset = std::max(offset, header.size); offset < header.file_size; offset += kReadBytes) {
    const auto bytes = Unwrap(in->ReadAt(offset, kReadBytes + std::ssize(header.sync)));
    const size_t found = std::string_view(*bytes).find(header.sync);
    if (found != std::string_view::npos) return offset + static_cast<int64_t>(found);
  }
  return header.file_size;
}

Records::Records(FileInput in, const Header& header, ByteRange range, int64_t max_bytes)
    : in_(std::move(in)),
      header_(header),
      position_(std::max(range.begin, header.size)),
      end_(std::min(range.end, header.file_size)),
      max_bytes_(max_bytes) {}

bool Records::Next() {
  bool has_synced = false;
  while (position_ < end_ && Peek(4).starts_with(kSyncEscape)) {
    if (Take(std::ssize(header_.sync)) != header_.sync) FailDamaged();
    has_synced = true;
  }
  // A block has a marker before it, and only then.
  if (header_.has_blocks && has_synced != (position_ < end_)) FailDamaged();
  return position_ < end_;
}

std::string_view Records::Peek(int64_t size) {
  if (std::ssize(unread_) < std::min(size, end_ - position_)) {
    buffer_ = Unwrap(in_->ReadAt(position_, std::min(std::max(size, kReadBytes), end_ - position_)));
    unread_ = std::string_view(*buffer_);
  }
  return unread_;
}

std::string_view Records::Take(int64_t size) {
  if (size > end_ - position_) FailDamaged();
  CheckSize(size);
  const std::string_view taken = Bytes(Peek(size)).Take(size);
  Skip(size);
  return taken;
}

int64_t Records::TakeVarint() {
  Bytes bytes(Peek(9));
  const int64_t value = bytes.TakeVarint();
  Skip(std::ssize(unread_) - std::ssize(bytes.rest()));
  return value;
}

void Records::Skip(int64_t size) {
  if (size < 0 || size > end_ - position_) FailDamaged();
  position_ += size;
  unread_.remove_prefix(std::min(size, std::ssize(unread_)));
}

std::string_view Records::Unpack(int64_t size, ByteBuffer& out) {
  const std::string_view packed = Take(size);
  out.Clear();
  if (header_.codec == ReadCodec::kNone || packed.empty()) {
    out.Append(packed);
    return out.view();
  }
  const auto bytes = OpenDecompressor(
      header_.codec, std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(packed)),
      "a block");
  bytes->NextEntry();
  constexpr int64_t kStep = 64 << 10;
  while (const int64_t got = bytes->Read(out.Reserve(kStep), kStep)) {
    out.Advance(got);
    CheckSize(out.size());
  }
  return out.view();
}

void Records::CheckSize(int64_t size) const {
  if (size > max_bytes_)
    Throw(ErrorKind::kFatal, "a record or block passes maxRecordSize, {} bytes", max_bytes_);
}

TextCells::TextCells(const TextLayout& layout) : layout_(layout) {
  if (!layout.charset.is_utf8()) transcoder_.emplace(layout.charset);
}

void TextCells::Append(std::string_view text, int column, ColumnBuilder& out, std::vector<Reject>& rejects) {
  if (text == layout_.null_marker) return out.AppendNull();
  if (layout_.dialect.backslash_escapes) {
    unescaped_.Clear();
    Unescape(text, layout_.dialect, unescaped_);
    text = unescaped_.view();
  }
  if (!transcoder_) return out.AppendBytes(text);
  if (!transcoder_->Decode(text, out.bytes())) {
    rejects.push_back({out.length(), column, RejectCode::kBadEncoding,
                       fmt::format("{} is not {} text; set the reader's `encoding` to the file's",
                                   Excerpt(text), layout_.charset.name())});
    out.bytes().Append(text);
  }
  out.EndValue();
}

}  // namespace sluice::formats::hadoop
