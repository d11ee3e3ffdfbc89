#pragma once

#include <string>

#include "engine/report.h"

namespace sluice::cli {

// How the run ended, with the error if it failed.
std::string Headline(const engine::Report& report);

// Labelled lines: counts, dirty rows, the target's state, files, and last what bounded the run.
std::string Details(const engine::Report& report);

}  // namespace sluice::cli
