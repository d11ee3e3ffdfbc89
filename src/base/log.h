#pragma once

#include <fmt/format.h>

#include <functional>
#include <string_view>

namespace sluice {

enum class LogLevel { kDebug, kInfo, kWarn, kError, kOff };

// Where log lines go. `message` has its secrets masked and is of bounded length. Calls never overlap.
using LogHandler = std::function<void(LogLevel level, std::string_view logger, std::string_view message)>;

// Until this is called, nothing is logged.
void SetLogHandler(LogLevel threshold, LogHandler handler);

// One named source of log lines: `constexpr Logger kLog{"MysqlReader"};`
struct Logger {
  template <typename... Args>
  void Debug(fmt::format_string<Args...> format, Args&&... args) const {
    Write(LogLevel::kDebug, format, fmt::make_format_args(args...));
  }
  template <typename... Args>
  void Info(fmt::format_string<Args...> format, Args&&... args) const {
    Write(LogLevel::kInfo, format, fmt::make_format_args(args...));
  }
  template <typename... Args>
  void Warn(fmt::format_string<Args...> format, Args&&... args) const {
    Write(LogLevel::kWarn, format, fmt::make_format_args(args...));
  }
  template <typename... Args>
  void Error(fmt::format_string<Args...> format, Args&&... args) const {
    Write(LogLevel::kError, format, fmt::make_format_args(args...));
  }

  void Write(LogLevel level, fmt::string_view format, fmt::format_args args) const;

  std::string_view name;
};

}  // namespace sluice
