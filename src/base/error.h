#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace sluice {

// What ended a run, and so whether trying again can help. A bad row is data (reject.h), never an Error.
enum class ErrorKind {
  kBadJob,      // Syntax, option, login, missing table, column mismatch.
  kDirtyLimit,  // More dirty rows than errorLimit allows.
  kTransient,   // Lost connection, timeout, deadlock, failover: the engine retries it.
  kFatal,       // Anything else.
};

// The message says what went wrong, where, and what to do about it.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

[[noreturn]] void ThrowFormatted(ErrorKind kind, fmt::string_view format, fmt::format_args args);

template <typename... Args>
[[noreturn]] void Throw(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  ThrowFormatted(kind, format, fmt::make_format_args(args...));
}

// The exception being handled, as an Error. One of another type is kFatal.
Error CurrentError();

}  // namespace sluice
