#pragma once

#include <filesystem>
#include <string_view>

#include "job/node.h"

namespace sluice::job {

// The site's `core.json` in `folder`; an empty object if there is none.
Node ReadSiteFile(const std::filesystem::path& folder);

// Fills in what the job leaves out from the site's `core`, `common` and `job.setting.errorLimit`.
void ApplySiteDefaults(const Node& site, Node& document);

// Whether `datax.py` is to tell the kinds of failure apart.
bool WantsDetailedExitCodes(const Node& site);

// A member of `job.setting`, or nullptr.
const Node* FindSetting(const Node& document, std::string_view name);

// The member of that name, which is added as an empty object if it is absent.
Node& MemberOrNew(Node& object, std::string_view name);

}  // namespace sluice::job
