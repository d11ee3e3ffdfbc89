#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "connectors/mysql/write/dialect.h"

namespace sluice::mysql {

// What the source's column must be converted to, with the limits that can be checked without the server.
convert::TargetColumn TargetColumnFor(const write::Column& column, const arrow::DataType& source);

// The rest of that work, on converted values: gives what is to be sent, and rejects what the server
// would refuse or silently change. An instant is moved to the session's offset.
std::shared_ptr<arrow::Array> MakeSendable(const write::Column& column, int index,
                                           const std::shared_ptr<arrow::Array>& values, int offset_seconds,
                                           convert::Findings& findings);

}  // namespace sluice::mysql
