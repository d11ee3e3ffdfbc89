#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace sluice::engine {

std::shared_ptr<arrow::RecordBatch> TakeRows(const std::shared_ptr<arrow::RecordBatch>& rows,
                                             const std::vector<int64_t>& positions);

// The size of the values themselves, as speed limits and the summary count it: NULL is free.
int64_t ValueBytes(const arrow::RecordBatch& rows);

}  // namespace sluice::engine
