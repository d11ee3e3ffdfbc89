#pragma once

#include <memory>

#include "storage/hdfs/cluster.h"
#include "storage/storage.h"

namespace sluice::storage {

// Connects on first use. Errors carry an ErrorKind (base/arrow_status.h).
std::unique_ptr<Storage> OpenHdfs(HdfsCluster cluster);

}  // namespace sluice::storage
