#include "job/parameters.h"

#include <vector>

#include "job/diagnostics.h"

namespace sluice::job {

const Node* Parameters::Choose(const Option& option, Side side, const Node* written) {
  const Node* given = nullptr;
  const Node* site = nullptr;
  for (const std::string_view name : option.parameters) {
    if (name.starts_with("source.") && side != Side::kReader) continue;
    if (name.starts_with("target.") && side != Side::kWriter) continue;
    offered_.insert(name);
    if (given == nullptr) given = given_.Find(name);
    if (site == nullptr) site = site_.Find(name);
  }
  if (given != nullptr) return given;
  return written != nullptr ? written : site;
}

void Parameters::ReportUnused() const {
  const std::vector<std::string_view> offered(offered_.begin(), offered_.end());
  for (const Node& parameter : given_.children) {
    if (offered_.contains(parameter.key)) continue;
    WarnAt(parameter.place, parameter.key,
           "this parameter has no effect on this job" + Suggestion(parameter.key, offered));
  }
}

}  // namespace sluice::job
