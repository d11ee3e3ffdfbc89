#pragma once

#include <filesystem>

namespace sluice {

// Where Sluice keeps what outlasts a run: $SLUICE_STATE_DIR, else the XDG state folder.
std::filesystem::path StateFolder();

}  // namespace sluice
