#pragma once

#include "connectors/sql/write/dialect.h"

namespace sluice::sqlite {

namespace write = sql::write;

extern const write::Dialect kWriteDialect;

}  // namespace sluice::sqlite
