#pragma once

#include <memory>

#include "connectors/sqlite/connection.h"
#include "connectors/sqlite/write/dialect.h"

namespace sluice::sqlite {

// One prepared statement, run for each row. A column's base_type is its affinity.
std::unique_ptr<write::Loader> MakeTableLoader(const write::Insertion& insertion, Connection& connection);

}  // namespace sluice::sqlite
