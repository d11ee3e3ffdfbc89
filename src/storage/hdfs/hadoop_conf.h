#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace sluice::storage {

// Hadoop's properties, as its own Configuration reads them. Whatever is wrong with them is kBadJob.
class HadoopConf {
 public:
  // `variables` stand in for Java's system properties in ${name}.
  explicit HadoopConf(std::map<std::string, std::string> variables = {}) : variables_(std::move(variables)) {}

  // Lays the folder's core-site.xml and hdfs-site.xml, where it has them, over what is set.
  void ReadFolder(const std::filesystem::path& folder);
  // Likewise for one file, if it is there.
  void ReadFile(const std::filesystem::path& file);
  void Set(const std::string& key, std::string value) { properties_[key] = std::move(value); }

  // Trimmed, with ${name} and ${env.NAME} expanded. Empty if unset.
  std::string Get(const std::string& key) const;
  // A whole number that is not negative, with or without a size suffix: "128m".
  int64_t GetNumber(const std::string& key, int64_t fallback) const;
  std::map<std::string, std::string> GetAll(std::string_view prefix) const;

 private:
  void ReadFile(const std::filesystem::path& file, int& files_read);
  std::string Expand(const std::string& key, std::string value) const;

  std::map<std::string, std::string> variables_;
  std::map<std::string, std::string> properties_;
};

// The first that exists of $HADOOP_CONF_DIR, $HADOOP_HOME/etc/hadoop and /etc/hadoop/conf.
std::filesystem::path ClusterConfFolder();

}  // namespace sluice::storage
