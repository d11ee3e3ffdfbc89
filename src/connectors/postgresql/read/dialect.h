#pragma once

#include "connectors/sql/read/session.h"

namespace sluice::postgresql {

extern const sql::ReadDialect kReadDialect;

}  // namespace sluice::postgresql
