#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sluice::cli {

// The flags of `sluice run`, as typed.
struct RunFlags {
  std::string job_file;
  std::vector<std::string> variables;
  std::vector<std::string> parameters;
  std::optional<std::string> date;
  std::optional<std::string> report;
  std::optional<std::string> rejects;
  std::optional<std::string> memory;
  std::string encoding = "UTF-8";
  std::string log_level = "info";
};

// Returns the exit code. Throws kBadJob for a wrong flag.
int RunCommand(const RunFlags& flags);

}  // namespace sluice::cli
