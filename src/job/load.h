#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "job/job.h"
#include "job/option.h"
#include "job/variables.h"

namespace sluice::job {

// The options of each plugin, by its name.
using Catalog = std::map<std::string_view, OptionList>;

struct LoadRequest {
  std::string file;
  std::string encoding = "UTF-8";
  Variables variables;
  std::vector<std::pair<std::string, std::string>> parameters;  // From --conf.
  std::filesystem::path site_conf;
  Catalog readers;
  Catalog writers;

  // Gets the resolved configuration as JSON, secrets masked, if the job or `always_show` asks for it.
  std::function<void(const std::string&)> show;
  bool always_show = false;
};

// Reads a job file and checks all that its declarations say, without reaching any other system.
// Throws kBadJob. Its secrets are masked from here on.
Job LoadJob(const LoadRequest& request);

// The keys of a job file outside the plugins' parameters.
const OptionList& JobFileOptions();

}  // namespace sluice::job
