#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "job/node.h"

namespace sluice::job {

enum class OptionType {
  kString,
  kInteger,
  kNumber,
  kBool,
  kByteSize,    // 1048576, "1024m", "2g". Read with Integer.
  kStringList,  // A lone string counts as a list of one.
  kStringMap,   // An object with free keys.
  kObject,      // An object with the keys in `children`.
  kObjectList,  // A lone object counts as a list of one.
  kAny,         // Its shape is the plugin's to check. Read with Raw.
  kNoEffect,    // DataX declares it and it changes nothing here; accepted without a warning.
};

// One key of a job file, declared once as a constant. Parsing, warnings about unknown keys, masking
// and the reference pages all come from the declaration.
struct Option {
  std::string_view name;
  OptionType type = OptionType::kString;
  bool required = false;  // Absent or blank is an error.
  bool secret = false;
  std::optional<std::string_view> default_value;  // As it would be written in a string.
  int64_t min = std::numeric_limits<int64_t>::min();
  std::vector<std::string_view> choices;     // Matched in any letter case; read back as spelt here.
  std::vector<std::string_view> aliases;     // Other keys of the same meaning.
  std::vector<std::string_view> parameters;  // Flat parameters that set it, and win: "source.fetchSize".
  std::vector<const Option*> children;
  std::string_view help;  // One sentence for the user.
};

using OptionList = std::vector<const Option*>;

// One object of a job file, already checked against its declarations: a getter fails only when
// the option has neither a value nor a default. Copies are independent of the job.
class Options {
 public:
  Options() = default;
  // `checked` holds the members under their declared names. `path` is like "job.content[0].reader.parameter".
  Options(Node checked, std::string path) : node_(std::move(checked)), path_(std::move(path)) {}

  // Whether the job gives a value. An empty string counts only for kString; an empty list never.
  bool Has(const Option& option) const;

  std::string String(const Option& option) const;  // Empty without a value or default.
  int64_t Integer(const Option& option) const;
  double Number(const Option& option) const;
  bool Bool(const Option& option) const;  // False without a value or default.
  std::vector<std::string> Strings(const Option& option) const;
  std::vector<std::pair<std::string, std::string>> StringMap(const Option& option) const;
  Options Object(const Option& option) const;  // All defaults when absent.
  std::vector<Options> Objects(const Option& option) const;
  const Node* Raw(const Option& option) const;

  // Checks part of a kAny value against `declared`, as the job's own objects are checked.
  Options Bind(const Node& object, const OptionList& declared) const;

  // Throws kBadJob as "<file>:<line>:<column>: <path>.<name>: <problem>".
  [[noreturn]] void Fail(const Option& option, std::string_view problem) const;
  // Logs a warning of the same form.
  void Warn(const Option& option, std::string_view problem) const;

 private:
  Node node_;
  std::string path_;
};

}  // namespace sluice::job
