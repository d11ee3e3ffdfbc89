#pragma once

#include <algorithm>
#include <chrono>
#include <string>

#include "job/option.h"

// What the ftp and oss plugins share.
namespace sluice::files {

inline const job::Option kTimeout{.name = "timeout",
                                  .type = job::OptionType::kInteger,
                                  .default_value = "60000",
                                  .min = 1,
                                  .help = "For how many milliseconds the server may stay silent."};
inline const job::Option kCaFile{
    .name = "caFile", .help = "A PEM file of the CAs to trust for TLS, in place of the public ones."};

inline std::chrono::milliseconds ReadTimeout(const job::Options& options) {
  if (options.Integer(kTimeout) > 86'400'000) options.Fail(kTimeout, "may be at most a day");
  return std::chrono::milliseconds(options.Integer(kTimeout));
}

// A line break would end the command or the header that carries the text.
inline std::string OneLine(const job::Options& options, const job::Option& option, std::string text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' '; })) {
    options.Fail(option, "must not hold a line break or another control character");
  }
  return text;
}

inline std::string ReadOneLine(const job::Options& options, const job::Option& option) {
  return OneLine(options, option, options.String(option));
}

// It ends up in a file's name, after the fileName and the id.
inline std::string ReadSuffix(const job::Options& options, const job::Option& option) {
  std::string suffix = ReadOneLine(options, option);
  if (suffix.contains('/') || suffix.size() > 24) options.Fail(option, "must be at most 24 bytes, without /");
  return suffix;
}

}  // namespace sluice::files
