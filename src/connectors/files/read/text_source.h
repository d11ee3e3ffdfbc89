#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "contract/source.h"
#include "formats/text/text_layout.h"
#include "storage/storage.h"

namespace sluice::files {

struct TextSourceSpec {
  std::vector<std::string> paths;  // See ListSourceFiles.
  std::function<std::unique_ptr<storage::Storage>()> open_storage;
  // With `takes_every_field` it has no columns yet: the files say how many there are.
  formats::TextLayout layout;
};

// Delimited text on any storage. A split is a run of whole files. Its reader only cuts them at record
// ends and leaves the parsing to the CPU pool, so that one large file keeps every core busy.
std::unique_ptr<Source> MakeTextSource(TextSourceSpec spec, const Context& context);

}  // namespace sluice::files
