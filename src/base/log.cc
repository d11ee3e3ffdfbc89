#include "base/log.h"

#include <mutex>
#include <string>
#include <utility>

#include "base/secrets.h"

namespace sluice {
namespace {

// Schedulers keep logs line by line in memory or in a database column.
constexpr size_t kMaxMessageBytes = 48 * 1024;

std::mutex mutex;
LogLevel current_threshold = LogLevel::kOff;
LogHandler current_handler;

}  // namespace

void SetLogHandler(LogLevel threshold, LogHandler handler) {
  const std::scoped_lock lock(mutex);
  current_threshold = threshold;
  current_handler = std::move(handler);
}

void Logger::Write(LogLevel level, fmt::string_view format, fmt::format_args args) const {
  const std::scoped_lock lock(mutex);
  if (level < current_threshold) return;
  std::string message = MaskSecrets(fmt::vformat(format, args));
  if (message.size() > kMaxMessageBytes) {
    size_t end = kMaxMessageBytes;
    while ((static_cast<unsigned char>(message[end]) & 0xC0) == 0x80) --end;
    message = fmt::format("{}... ({} bytes in all)", message.substr(0, end), message.size());
  }
  current_handler(level, name, message);
}

}  // namespace sluice
