#include "storage/hdfs/hadoop_conf.h"

#include <cstdlib>
#include <limits>
#include <optional>
#include <pugixml.hpp>

#include "base/error.h"
#include "base/text.h"

namespace sluice::storage {
namespace {

// Both end a circle of references.
constexpr int kMaxIncludedFiles = 100;
constexpr int kMaxSubstitutions = 20;

std::string_view LocalName(const pugi::xml_node& node) {
  const std::string_view name = node.name();
  return name.substr(name.find(':') + 1);
}

// A property's name and value may be elements or attributes.
std::string FieldOf(const pugi::xml_node& property, const char* name) {
  const auto child = property.child(name);
  return child ? child.text().get() : property.attribute(name).value();
}

// NAME, NAME-default, or NAME:-default, whose default also replaces an empty value.
std::optional<std::string> FromEnvironment(const std::string& reference) {
  const size_t dash = reference.find('-');
  const bool replaces_empty = dash != std::string::npos && dash > 0 && reference[dash - 1] == ':';
  const char* value = std::getenv(reference.substr(0, replaces_empty ? dash - 1 : dash).c_str());
  if (value != nullptr && (*value != '\0' || !replaces_empty)) return value;
  if (dash == std::string::npos) return std::nullopt;
  return reference.substr(dash + 1);
}

bool IsThere(const std::filesystem::path& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

}  // namespace

void HadoopConf::ReadFolder(const std::filesystem::path& folder) {
  if (folder.empty()) return;
  for (const char* name : {"core-site.xml", "hdfs-site.xml"}) ReadFile(folder / name);
}

void HadoopConf::ReadFile(const std::filesystem::path& file) {
  int files_read = 0;
  if (IsThere(file)) ReadFile(file, files_read);
}

void HadoopConf::ReadFile(const std::filesystem::path& file, int& files_read) {
  if (++files_read > kMaxIncludedFiles) {
    Throw(ErrorKind::kBadJob, "{}: more than {} includes; does it include itself?", file.string(),
          kMaxIncludedFiles);
  }
  pugi::xml_document document;
  if (const auto parsed = document.load_file(file.c_str()); !parsed) {
    Throw(ErrorKind::kBadJob, "cannot read Hadoop's settings in {}: {} (at byte {})", file.string(),
          parsed.description(), parsed.offset);
  }

  // In document order, wherever they stand, except in the fallback of an include that worked.
  for (auto node = document.first_child(); node;) {
    auto inside = node.first_child();
    if (LocalName(node) == "property") {
      Set(std::string(Trim(FieldOf(node, "name"))), FieldOf(node, "value"));
    } else if (LocalName(node) == "include") {
      std::string_view href = node.attribute("href").value();
      if (href.starts_with("file:")) href.remove_prefix(5);
      const auto included = file.parent_path() / href;
      const auto is_fallback = [](const pugi::xml_node& child) { return LocalName(child) == "fallback"; };
      if (IsThere(included) || !node.find_child(is_fallback)) {
        ReadFile(included, files_read);
        inside = {};
      }
    }
    while (!inside && node && !node.next_sibling()) node = node.parent();
    node = inside ? inside : node.next_sibling();
  }
}

std::string HadoopConf::Expand(const std::string& key, std::string value) const {
  for (int substitutions = 0; substitutions <= kMaxSubstitutions; ++substitutions) {
    // The innermost reference comes first. As in Hadoop, an unknown one ends the expansion.
    const size_t end = value.find('}', value.find("${"));
    if (end == std::string::npos) return value;
    const size_t start = value.rfind("${", end);
    const std::string name = value.substr(start + 2, end - start - 2);

    std::optional<std::string> found;
    if (name.starts_with("env.")) {
      found = FromEnvironment(name.substr(4));
    } else if (variables_.contains(name)) {
      found = variables_.at(name);
    } else if (properties_.contains(name) && name != key) {
      found = properties_.at(name);
    }
    if (!found) return value;
    value.replace(start, end - start + 1, *found);
  }
  Throw(ErrorKind::kBadJob, "Hadoop property {} needs more than {} substitutions; does it refer to itself?",
        key, kMaxSubstitutions);
}

std::string HadoopConf::Get(const std::string& key) const {
  const auto found = properties_.find(key);
  return found == properties_.end() ? "" : std::string(Trim(Expand(key, found->second)));
}

int64_t HadoopConf::GetNumber(const std::string& key, int64_t fallback) const {
  const std::string text = ToLower(Get(key));
  if (text.empty()) return fallback;
  const size_t suffix = std::string_view("kmgt").find(text.back());
  const size_t shift = suffix == std::string_view::npos ? 0 : 10 * (suffix + 1);
  const auto number = ParseInteger(text.substr(0, text.size() - (shift > 0 ? 1 : 0)));
  if (!number || *number < 0 || *number > (std::numeric_limits<int64_t>::max() >> shift)) {
    Throw(ErrorKind::kBadJob, "Hadoop property {} is {}, and must be a whole number of 0 or more", key,
          Excerpt(text));
  }
  return *number << shift;
}

std::map<std::string, std::string> HadoopConf::GetAll(std::string_view prefix) const {
  std::map<std::string, std::string> found;
  for (const auto& [key, unexpanded] : properties_) {
    if (!key.starts_with(prefix)) continue;
    if (std::string value = Get(key); !value.empty()) found[key] = std::move(value);
  }
  return found;
}

std::filesystem::path ClusterConfFolder() {
  if (const char* folder = std::getenv("HADOOP_CONF_DIR"); folder != nullptr && IsThere(folder))
    return folder;
  if (const char* home = std::getenv("HADOOP_HOME"); home != nullptr) {
    if (auto folder = std::filesystem::path(home) / "etc/hadoop"; IsThere(folder)) return folder;
  }
  return "/etc/hadoop/conf";
}

}  // namespace sluice::storage
