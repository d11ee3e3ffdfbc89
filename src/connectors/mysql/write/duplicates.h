#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/write/dialect.h"

namespace sluice::mysql {

// A statement that skips duplicate keys warns "Duplicate entry '7' for key 'PRIMARY'" for each, without
// saying which row. Given those messages in order, finds the rows, or nothing where that is not certain.
std::optional<std::vector<int>> FindDuplicates(const write::Insertion& insertion,
                                               const write::Payload& payload, write::Range rows,
                                               const std::vector<std::string>& messages);

}  // namespace sluice::mysql
