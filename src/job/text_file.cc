#include "job/text_file.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace sluice::job {
namespace {

std::string ReadBytes(const std::string& path) {
  const auto close = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  std::string bytes;
  std::array<char, 65536> block;
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (bytes.size() > kMaxTextBytes) {
      Throw(ErrorKind::kBadJob, "{}: larger than the limit of {} MiB", path, kMaxTextBytes >> 20);
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    Throw(ErrorKind::kBadJob, "cannot read {}: {}", path, std::strerror(errno));
  }
  return bytes;
}

}  // namespace

Decoded Decode(std::string_view bytes, const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(encoding.c_str(), &status));
  if (U_FAILURE(status) || encoding.empty()) {
    Throw(ErrorKind::kBadJob, "unknown encoding {}; use a name such as UTF-8 or GBK", Excerpt(encoding));
  }
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);

  std::u16string units(2 * bytes.size() + 1, 0);
  char16_t* end = units.data();
  const char* next = bytes.data();
  ucnv_toUnicode(converter.getAlias(), &end, end + units.size(), &next, next + bytes.size(), nullptr,
                 /*flush=*/true, &status);
  Decoded decoded{.complete = U_SUCCESS(status) != 0};
  icu::UnicodeString(units.data(), static_cast<int32_t>(end - units.data())).toUTF8String(decoded.text);
  return decoded;
}

std::string ReadTextFile(const std::string& path, const std::string& encoding, std::string_view remedy) {
  Decoded decoded = Decode(ReadBytes(path), encoding);
  if (decoded.complete) return std::move(decoded.text);
  const auto lines = SplitAt(decoded.text, '\n');
  const auto column = 1 + std::ranges::count_if(lines.back(), [](char c) { return (c & 0xC0) != 0x80; });
  Throw(ErrorKind::kBadJob, "{}:{}:{}: line {} is not valid {}; {}", path, lines.size(), column, lines.size(),
        encoding, remedy);
}

}  // namespace sluice::job
