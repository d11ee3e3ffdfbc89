#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "connectors/sqlite/connection.h"
#include "contract/source.h"

namespace sluice::sqlite {

// By the declared types. SQLite does not enforce those, so any batch may bring a column as text instead.
std::shared_ptr<arrow::Schema> SchemaOf(const Statement& statement);

// See sql::SessionSettings for `raw_text`.
std::unique_ptr<Reader> ReadRows(Connection& connection, Statement statement, BatchSize size, bool raw_text);

}  // namespace sluice::sqlite
