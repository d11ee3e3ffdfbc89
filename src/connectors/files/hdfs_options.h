#pragma once

#include <functional>
#include <memory>

#include "contract/context.h"
#include "job/option.h"
#include "storage/storage.h"

namespace sluice::files {

// The keys that say how to reach HDFS, for reading and writing alike.
job::OptionList HdfsConnectionOptions();

// Checks those keys. Nothing outside the process is reached until the result is called.
std::function<std::unique_ptr<storage::Storage>()> ReadHdfsConnection(const job::Options& options,
                                                                      const Context& context);

}  // namespace sluice::files
