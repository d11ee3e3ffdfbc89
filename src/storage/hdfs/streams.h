#pragma once

#include <arrow/io/type_fwd.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "storage/hdfs/shim/shim.h"

namespace sluice::storage {

// These take over the shim's handle. `timeout` bounds each transfer, and none is tried twice: the
// engine repeats the split.
std::shared_ptr<arrow::io::RandomAccessFile> WrapHdfsReader(HdfsReader* reader, int64_t size, std::string url,
                                                            std::chrono::milliseconds timeout);
std::shared_ptr<arrow::io::OutputStream> WrapHdfsWriter(HdfsWriter* writer, std::string url,
                                                        std::chrono::milliseconds timeout);

}  // namespace sluice::storage
