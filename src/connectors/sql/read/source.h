#pragma once

#include <string_view>
#include <vector>

#include "connectors/sql/read/session.h"
#include "contract/plugin.h"

namespace sluice::sql {

// A reader for the databases whose URL schemes the dialects name.
Plugin<Source> ReaderPlugin(std::string_view name, std::string_view help,
                            std::vector<const ReadDialect*> dialects);

}  // namespace sluice::sql
