#pragma once

#include <memory>

#include "storage/storage.h"

namespace sluice::storage {

// This machine's disks, and whatever is mounted on it.
std::unique_ptr<Storage> OpenLocal();

}  // namespace sluice::storage
