#include "storage/storage.h"

#include <arrow/filesystem/filesystem.h>

#include "base/arrow_status.h"
#include "base/text.h"

namespace sluice::storage {

void Storage::Touch(const std::string& directory) {
  const std::string mark = fmt::format("{}/{}touch-{}", directory, kHiddenPrefix, RandomHex(8));
  Check(files().CreateDir(mark, /*recursive=*/false));
  RemoveDirectoryIfEmpty(mark);
}

}  // namespace sluice::storage
