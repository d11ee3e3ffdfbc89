#pragma once

#include "job/job.h"
#include "job/option.h"

namespace sluice::job {

// `job.setting`, and the top-level `core`, `common` and `entry`.
extern const Option kSetting;
extern const Option kCore;
extern const Option kCommon;
extern const Option kEntry;

// Their members that are read before, or apart from, the Settings.
extern const Option kAllContent;
extern const Option kDetailedExitCodes;
extern const Option kErrorLimit;
extern const Option kKeyVersion;
extern const Option kParameters;
extern const Option kShowArgument;

Settings ReadSettings(const Options& setting, const Options& core, const Options& common);

}  // namespace sluice::job
