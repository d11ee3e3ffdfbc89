#pragma once

#include "connectors/sql/read/session.h"

namespace sluice::sqlite {

extern const sql::ReadDialect kReadDialect;

}  // namespace sluice::sqlite
