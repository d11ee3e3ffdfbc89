#include "connectors/files/publish/swap.h"

#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/error.h"
#include "base/fault_point.h"

namespace sluice::files {
namespace {

constexpr int kIntentVersion = 1;

// One file under three names in turn. Its last rename is the commit point.
constexpr std::string_view kDraft = ".sluice-draft";
constexpr std::string_view kIntent = ".sluice-intent";
constexpr std::string_view kCommitted = ".sluice-committed";

std::vector<std::string> ReadAddedFiles(const Directory& staging) {
  const std::string text = staging.Read(kIntent);
  std::string problem;
  try {
    const auto intent = nlohmann::json::parse(text);
    const int version = intent.at("version");
    if (version == kIntentVersion) return intent.at("added");
    problem = fmt::format("has format version {}, and this Sluice reads version {}", version, kIntentVersion);
  } catch (const nlohmann::json::exception& error) {
    problem = fmt::format("is damaged ({})", error.what());
  }
  Throw(ErrorKind::kFatal,
        "cannot undo an interrupted run: {} {}. Run the job with the Sluice that wrote it, or by hand "
        "delete the files that it lists, move the visible files beside it up one level, and remove its "
        "directory",
        staging.Child(kIntent).url(), problem);
}

}  // namespace

std::string StagedName(std::string_view name) { return fmt::format("{}new-{}", kHiddenPrefix, name); }

void Swap(const Directory& staging, const std::vector<std::string>& added,
          const std::vector<std::string>& removed) {
  const Directory target = staging.Parent();
  staging.Write(kDraft, nlohmann::json{{"version", kIntentVersion}, {"added", added}}.dump(1));
  FaultPoint("files.intent_drafted");
  staging.Move(kDraft, staging, kIntent);
  staging.Sync();
  FaultPoint("files.intent_recorded");

  // In this order, one whole set of files is in the target at every moment.
  for (const auto& name : added) {
    staging.Move(StagedName(name), target, name);
    FaultPoint("files.new_file_moved");
  }
  for (const auto& name : removed) {
    target.Move(name, staging, name);
    FaultPoint("files.old_file_moved");
  }
  target.Sync();

  FaultPoint("files.before_commit_point");
  staging.Move(kIntent, staging, kCommitted);
  FaultPoint("files.after_commit_point");
  staging.Sync();
}

bool IsSwapping(const Directory& staging) { return staging.Holds(kIntent); }

bool IsCommitted(const Directory& staging) { return staging.Holds(kCommitted); }

void UndoSwap(const Directory& staging) {
  const Directory target = staging.Parent();
  const auto added = ReadAddedFiles(staging);
  std::unordered_set<std::string> present;
  for (auto& entry : target.List()) present.insert(std::move(entry.name));

  for (const auto& entry : staging.List()) {
    // A file that someone has put in an old one's place since is newer, and stays.
    if (entry.name.starts_with(kHiddenPrefix) || present.contains(entry.name)) continue;
    staging.Move(entry.name, target, entry.name);
    FaultPoint("files.old_file_restored");
  }
  for (const auto& name : added) {
    if (!present.contains(name)) continue;
    target.Move(name, staging, StagedName(name));
    FaultPoint("files.new_file_withdrawn");
  }
  target.Sync();
  staging.RemoveFile(kIntent);
  FaultPoint("files.undone");
}

}  // namespace sluice::files
