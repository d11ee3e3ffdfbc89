#pragma once

#include <string>

#include "formats/text/record_cutter.h"

namespace sluice::formats {

struct FirstRecords {
  int width = 0;         // The number of fields that most of them have; 0 without records.
  int header_width = 0;  // 0 without a header.
  std::string warning;   // If they suggest that the layout does not describe the file.
};

// Reads up to a hundred records. Throws kBadJob if the layout takes every field and they are too many.
FirstRecords InspectFirstRecords(RecordCutter& cutter, const TextLayout& layout);

}  // namespace sluice::formats
