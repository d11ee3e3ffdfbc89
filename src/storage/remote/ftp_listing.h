#pragma once

#include <optional>
#include <string_view>

#include "storage/remote/server.h"

namespace sluice::storage {

// One line of MLSD's answer, or of LIST's in the style of Unix or of IIS. Nothing if it is none of these.
// A line that names no entry, such as "total 8", gives the name ".".
std::optional<RemoteEntry> ParseFtpListing(std::string_view line);

// MDTM's "20240315023000", which may have a fraction.
std::optional<FileTime> ParseFtpTime(std::string_view text);

}  // namespace sluice::storage
