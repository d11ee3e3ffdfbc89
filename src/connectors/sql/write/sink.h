#pragma once

#include <string_view>

#include "connectors/sql/write/settings.h"
#include "contract/plugin.h"

namespace sluice::sql::write {

// A writer that picks one of the flavour's dialects by each URL's scheme.
Plugin<Sink> WriterPlugin(std::string_view name, std::string_view help, Flavour flavour);

}  // namespace sluice::sql::write
