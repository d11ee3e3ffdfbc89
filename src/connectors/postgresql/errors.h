#pragma once

#include <string>
#include <string_view>

#include "connectors/sql/connection.h"

namespace sluice::postgresql {

// The error for an SQLSTATE, with its kind and, where a row is the cause, its reject code.
sql::ServerError ClassifyError(std::string_view sqlstate, const std::string& message);

}  // namespace sluice::postgresql
