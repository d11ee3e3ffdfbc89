#pragma once

#include <string>

#include "engine/report.h"

namespace sluice::cli {

// "1,200,000 rows, 3 dirty in 3.00 s, 1/4 splits, 400,000 rows/s, 38.15MB/s"
std::string ProgressLine(const engine::Progress& progress);

// A bar and as much of that line as fits in `width`. Empty at first, so that a short job shows none.
std::string ProgressBar(const engine::Progress& progress, int width);

}  // namespace sluice::cli
