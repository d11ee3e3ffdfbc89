#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "convert/charset.h"
#include "formats/compression/decompressor.h"
#include "formats/text/dialect.h"

namespace sluice::formats {

// One column that a job takes from delimited text.
struct TextColumn {
  enum class Type { kString, kLong, kDouble, kBoolean, kDate };

  std::string name;
  Type type = Type::kString;
  std::optional<int> field;  // From 0. Without it the column is `constant`.
  std::string constant;
  std::string date_pattern;
  bool is_partition = false;  // Each file has its own constant, which the caller fills in.
};

// What a column without a name is called.
inline std::string FieldName(int field) { return "field" + std::to_string(field); }

// All that a job says about the text files that it reads.
struct TextLayout {
  static constexpr int kMaxFields = 16'384;
  static constexpr int64_t kLargestRecordLimit = 512 << 20;

  ReadCodec codec = ReadCodec::kNone;
  convert::Charset charset;  // A byte-order mark wins over it.
  Dialect dialect;
  int64_t skip_lines = 0;  // Of each file, whatever they hold. Then comes the header.
  bool skip_header = false;
  bool continues_file = false;  // The text starts at a later line, where no signature or byte-order mark is.
  int64_t max_record_bytes = 128 << 20;
  std::optional<int64_t> max_field_characters;
  std::optional<std::string> null_marker;
  bool pads_short_lines = false;  // With NULLs. Otherwise they are dirty.

  std::vector<TextColumn> columns;
  bool takes_every_field = false;  // A record with more fields than `columns` names is then dirty.
};

}  // namespace sluice::formats
