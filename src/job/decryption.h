#pragma once

#include <filesystem>

#include "job/node.h"

namespace sluice::job {

// If `job.setting.keyVersion` is set, turns each string member `*name` into a decrypted and masked `name`,
// with the keys in the site's `.secret.properties`. With `allow_variables`, what still holds a variable
// is only renamed. Throws kBadJob.
void DecryptValues(Node& document, const std::filesystem::path& site_conf, bool allow_variables);

}  // namespace sluice::job
