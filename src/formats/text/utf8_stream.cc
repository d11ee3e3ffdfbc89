#include "formats/text/utf8_stream.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"

namespace sluice::formats {
namespace {

using namespace std::string_view_literals;

constexpr int64_t kHeadBytes = 512;
constexpr int64_t kDecodeBytes = 64 << 10;

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kByteOrderMarks = {{
    {"\xEF\xBB\xBF", "UTF-8"},
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
}};

// As do Hadoop's block codecs and UTF-16, neither of which need have a signature.
bool StartsWithZeros(std::string_view head) {
  return head.substr(0, 2).contains('\0') && std::ranges::count(head.substr(0, 8), '\0') >= 2;
}

}  // namespace

Utf8Stream::Utf8Stream(Decompressor& bytes, const std::string& name, const TextLayout& layout)
    : bytes_(bytes) {
  if (layout.continues_file) {
    if (!layout.charset.is_utf8()) decoder_.emplace(layout.charset);
    return;
  }
  ByteBuffer head;
  while (!at_end_ && head.size() < kHeadBytes) ReadBytes(head, kHeadBytes - head.size());
  head_ = head.view();
  if (const auto description = DescribeBinaryFile(head_)) {
    Throw(ErrorKind::kFatal, "{} is {}{}", name,
          layout.codec == ReadCodec::kNone ? "" : "once unpacked still ", *description);
  }

  convert::Charset charset = layout.charset;
  const auto* const mark =
      std::ranges::find_if(kByteOrderMarks, [&](auto known) { return head_.starts_with(known.first); });
  if (mark != kByteOrderMarks.end()) {
    head_.erase(0, mark->first.size());
    charset = *convert::Charset::Find(mark->second);
  }
  const bool zeros_delimit = layout.dialect.delimiter.contains('\0') || layout.dialect.line_end == '\0';
  if (charset.extends_ascii() && !zeros_delimit && StartsWithZeros(head_)) {
    Throw(ErrorKind::kFatal,
          R"({} starts with zero bytes, so it is not {} text. If it is UTF-16, set "encoding" to "UTF-16LE" )"
          R"(or "UTF-16BE". If Hadoop compressed it, set "compress": "hadoop-snappy", "hadoop-lz4" or )"
          R"("lzo_deflate")",
          name, charset.name());
  }
  if (!charset.is_utf8()) decoder_.emplace(charset);
}

void Utf8Stream::ReadBytes(ByteBuffer& out, int64_t size) {
  if (!head_.empty()) return out.Append(std::exchange(head_, {}));
  const int64_t got = bytes_.Read(out.Reserve(size), size);
  out.Advance(got);
  at_end_ = got == 0;
}

void Utf8Stream::Fill(ByteBuffer& out, int64_t size) {
  ByteBuffer encoded;
  while (!at_end() && out.size() < size) {
    if (decoder_) {
      encoded.Clear();
      ReadBytes(encoded, std::min(size - out.size(), kDecodeBytes));
      decoder_->Decode(encoded.view(), at_end(), out);
    } else {
      ReadBytes(out, size - out.size());
    }
  }
}

}  // namespace sluice::formats
