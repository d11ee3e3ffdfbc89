// Reads a zip file front to back by its local headers, so that the stream need not be seekable.
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <new>

#include "base/text.h"
#include "formats/compression/compressed_input.h"

namespace sluice::formats {
namespace {

constexpr std::string_view kEntryMagic = "PK\x03\x04";
constexpr std::string_view kDescriptorMagic = "PK\x07\x08";
constexpr std::string_view kDirectoryMagic = "PK\x01\x02";
constexpr std::string_view kEndMagic = "PK\x05\x06";
constexpr uint64_t kEncrypted = 1;
constexpr uint64_t kHasDescriptor = 8;
constexpr uint64_t kStored = 0;
constexpr uint64_t kDeflated = 8;
constexpr uint64_t kZip64Field = 1;
constexpr uint64_t kSeeZip64 = 0xFFFFFFFF;

// What macOS adds to an archive.
bool IsLitter(std::string_view name) { return name.starts_with("__MACOSX/") || name.ends_with(".DS_Store"); }

class ZipDecompressor final : public Decompressor {
 public:
  explicit ZipDecompressor(CompressedInput input) : input_(std::move(input)) {
    input_.ExpectMagic("PK");
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~ZipDecompressor() override { inflateEnd(&stream_); }

  std::optional<std::string> NextEntry() override {
    while (true) {
      const std::string_view magic = input_.Peek(4).substr(0, 4);
      if (magic == kDirectoryMagic || magic == kEndMagic) return std::nullopt;
      if (input_.Take(4) != kEntryMagic) input_.Fail("its data is damaged");
      ReadHeader();
      if (!IsLitter(entry_.name)) return fmt::format("{}!{}", input_.file(), entry_.name);
      for (std::string ignored(4096, '\0'); Read(ignored.data(), std::ssize(ignored)) > 0;) {
      }
    }
  }

  int64_t Read(char* out, int64_t capacity) override {
    int64_t size = 0;
    while (size == 0 && !entry_.ended) {
      size = entry_.method == kStored ? Copy(out, capacity) : Inflate(out, capacity);
      entry_.checksum_so_far = crc32_z(entry_.checksum_so_far, reinterpret_cast<Bytef*>(out), size);
      if (entry_.ended) Verify();
    }
    return size;
  }

 private:
  struct Entry {
    std::string name;
    uint64_t flags = 0;
    uint64_t method = 0;
    uint64_t checksum = 0;
    uint64_t stored_bytes_left = 0;
    bool is_zip64 = false;
    uint64_t checksum_so_far = 0;
    bool ended = false;
  };

  void ReadHeader() {
    entry_ = {};
    input_.Take(2);  // Version.
    entry_.flags = input_.TakeLittleEndian(2);
    entry_.method = input_.TakeLittleEndian(2);
    input_.Take(4);  // Time.
    entry_.checksum = input_.TakeLittleEndian(4);
    entry_.stored_bytes_left = input_.TakeLittleEndian(4);
    input_.Take(4);  // Size when unpacked.
    const auto name_size = static_cast<int64_t>(input_.TakeLittleEndian(2));
    const auto extra_size = static_cast<int64_t>(input_.TakeLittleEndian(2));
    entry_.name = input_.Take(name_size);
    ReadExtraFields(extra_size);

    if (entry_.name == "[Content_Types].xml" || entry_.name.starts_with("xl/")) {
      input_.Fail("it is an Excel workbook; save it as CSV");
    }
    if ((entry_.flags & kEncrypted) != 0) FailEntry("is encrypted; unpack it first");
    if (entry_.method != kStored && entry_.method != kDeflated)
      FailEntry("is not packed with deflate; unpack it first");
    inflateReset(&stream_);
  }

  void ReadExtraFields(int64_t left) {
    while (left >= 4) {
      const uint64_t id = input_.TakeLittleEndian(2);
      int64_t size = std::min(static_cast<int64_t>(input_.TakeLittleEndian(2)), left - 4);
      left -= 4 + size;
      entry_.is_zip64 = entry_.is_zip64 || id == kZip64Field;
      if (id == kZip64Field && size >= 8 && entry_.stored_bytes_left == kSeeZip64) {
        entry_.stored_bytes_left = input_.TakeLittleEndian(8);
        size -= 8;
      }
      input_.Take(size);
    }
    input_.Take(left);
  }

  int64_t Copy(char* out, int64_t capacity) {
    const std::string_view in = input_.Peek();
    if (in.empty()) input_.FailCutShort();
    const auto size =
        static_cast<int64_t>(in.copy(out, std::min<uint64_t>(capacity, entry_.stored_bytes_left)));
    input_.Skip(size);
    entry_.stored_bytes_left -= size;
    entry_.ended = entry_.stored_bytes_left == 0;
    return size;
  }

  int64_t Inflate(char* out, int64_t capacity) {
    const std::string_view in = input_.Peek();
    if (in.empty()) input_.FailCutShort();
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data()));
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = capacity;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) FailEntry("is damaged");
    input_.Skip(std::ssize(in) - stream_.avail_in);
    entry_.ended = status == Z_STREAM_END;
    return capacity - stream_.avail_out;
  }

  void Verify() {
    if ((entry_.flags & kHasDescriptor) != 0) {
      if (input_.Peek(4).starts_with(kDescriptorMagic)) {
        input_.Skip(4);
      } else if (entry_.method == kStored) {
        FailEntry("is stored without its size; unpack it first");
      }
      entry_.checksum = input_.TakeLittleEndian(4);
      // Java widens the two sizes when it must, without having said so in the header.
      input_.Take(entry_.is_zip64 || std::max(stream_.total_in, stream_.total_out) >= kSeeZip64 ? 16 : 8);
    }
    if (entry_.checksum != entry_.checksum_so_far) FailEntry("does not match its checksum");
  }

  [[noreturn]] void FailEntry(std::string_view problem) const {
    input_.Fail(fmt::format("its entry {} {}", Excerpt(entry_.name), problem));
  }

  CompressedInput input_;
  z_stream stream_{};
  Entry entry_;
};

}  // namespace

std::unique_ptr<Decompressor> ReadZip(CompressedInput input) {
  return std::make_unique<ZipDecompressor>(std::move(input));
}

}  // namespace sluice::formats
