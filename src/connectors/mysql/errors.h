#pragma once

#include <string_view>

#include "connectors/sql/connection.h"

namespace sluice::mysql {

// Classes an error or a warning of the server or the client library. `sqlstate` may be empty.
sql::ServerError MakeError(unsigned number, std::string_view sqlstate, std::string_view message);

}  // namespace sluice::mysql
