#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "base/reject.h"
#include "formats/file_encoder.h"

namespace sluice::formats {

// How one style of text spells a value: with quotes, with escapes, or as it is. Thread-safe.
class FieldStyle {
 public:
  using Column = std::shared_ptr<arrow::StringArray>;

  struct Place {
    int column;
    bool ends_row;
  };

  virtual ~FieldStyle() = default;

  // NULLs stay NULL. Returns `values` itself where nothing changes, as is usual.
  virtual Column Spell(const Column& values, Place place, std::vector<Reject>& rejects) const = 0;
};

// Throws kBadJob where the delimiters, quote and NULL marker would give a file that cannot be read back.
std::unique_ptr<FieldStyle> MakeFieldStyle(const TextSettings& settings);

}  // namespace sluice::formats
