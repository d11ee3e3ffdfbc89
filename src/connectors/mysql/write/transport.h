#pragma once

#include <memory>
#include <string>

#include "connectors/mysql/write/loader.h"

namespace sluice::mysql {

// LOAD DATA LOCAL from memory where the loader allows it, else pipelined prepared statements of many
// rows; for a proxy, SQL text. Puts the session into strict mode.
std::unique_ptr<write::Transport> OpenTransport(const TableLoader& loader, Connection& connection,
                                                std::string table);

}  // namespace sluice::mysql
