#include "connectors/files/hdfs_options.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cstdlib>

#include "base/text.h"
#include "storage/hdfs/hdfs.h"
#include "storage/kerberos.h"
#include "storage/local.h"

namespace sluice::files {
namespace {

using job::Option;
using enum job::OptionType;

const Option kDefaultFs{
    .name = "defaultFS", .required = true, .help = "`hdfs://host:port`, `hdfs://nameservice` or `file:///`."};
const Option kHadoopConfig{
    .name = "hadoopConfig",
    .type = kStringMap,
    .help = "Hadoop properties, laid over the site's core-site.xml and hdfs-site.xml."};
const Option kHaveKerberos{
    .name = "haveKerberos", .type = kBool, .help = "Logs in to Kerberos from a keytab."};
const Option kKeytab{.name = "kerberosKeytabFilePath", .help = "The keytab, for `haveKerberos`."};
const Option kPrincipal{.name = "kerberosPrincipal", .help = "Who to log in as, for `haveKerberos`."};
const Option kKerberosConf{
    .name = "kerberosConfFilePath", .type = kNoEffect, .help = "Ignored, as in DataX."};
const Option kUserName{
    .name = "hdfsUsername", .type = kNoEffect, .help = "Ignored, as in DataX; set `HADOOP_USER_NAME`."};
const Option kProtection{.name = "protection", .type = kNoEffect, .help = "Ignored, as in DataX."};

std::unique_ptr<storage::Storage> Connect(const std::string& authority, const job::Options& options,
                                          const Context& context) {
  storage::HadoopConf conf(context.variables);
  conf.ReadFolder(storage::ClusterConfFolder());
  conf.ReadFolder(context.site_conf);
  for (auto& [key, value] : options.StringMap(kHadoopConfig)) conf.Set(key, std::move(value));
  if (options.Bool(kHaveKerberos)) conf.Set(storage::kAuthentication, "kerberos");
  if (storage::UsesKerberos(conf)) LogInToKerberos(options, context);
  return storage::OpenHdfs(storage::FindCluster(authority, conf, HadoopUser(context)));
}

}  // namespace

std::string HadoopUser(const Context& context) {
  constexpr const char* kName = "HADOOP_USER_NAME";
  if (const char* user = std::getenv(kName); user != nullptr && *user != '\0') return user;
  return context.variables.contains(kName) ? context.variables.at(kName) : "";
}

job::OptionList HadoopOptions() { return {&kHadoopConfig, &kHaveKerberos, &kKeytab, &kPrincipal}; }

job::OptionList HdfsConnectionOptions() {
  return {&kDefaultFs, &kHadoopConfig, &kHaveKerberos, &kKeytab,
          &kPrincipal, &kKerberosConf, &kUserName,     &kProtection};
}

std::optional<HdfsConnection> FindFileSystem(const std::string& url, const job::Options& options,
                                             const Context& context) {
  for (const Option* needed : {&kKeytab, &kPrincipal}) {
    if (options.Bool(kHaveKerberos) && Trim(options.String(*needed)).empty())
      options.Fail(*needed, "is required with haveKerberos");
  }
  const RE2 shape(R"((?i)(hdfs|file):(?://([\w.:\[\]-]*))?((?:/+[^/]+)*?)/*)");
  std::string scheme;
  std::string authority;
  HdfsConnection connection;
  const bool is_url = RE2::FullMatch(url, shape, &scheme, &authority, &connection.root);
  const bool is_local = EqualsIgnoreCase(scheme, "file");
  if (!is_url || connection.root.starts_with("//") || (is_local && !authority.empty())) {
    return std::nullopt;
  }
  connection.open = [=, &context] {
    return is_local ? storage::OpenLocal() : Connect(authority, options, context);
  };
  return connection;
}

HdfsConnection ReadHdfsConnection(const job::Options& options, const Context& context) {
  const std::string url(Trim(options.String(kDefaultFs)));
  if (auto connection = FindFileSystem(url, options, context)) return std::move(*connection);
  options.Fail(kDefaultFs,
               fmt::format("{} must be hdfs://host:port, hdfs://nameservice or file:///", Excerpt(url)));
}

void LogInToKerberos(const job::Options& options, const Context& context) {
  storage::KerberosLogin login;
  if (options.Bool(kHaveKerberos))
    login = {std::string(Trim(options.String(kPrincipal))), options.String(kKeytab)};
  if (const auto conf = context.variables.find("java.security.krb5.conf"); conf != context.variables.end())
    login.krb5_conf = conf->second;
  storage::LogInToKerberos(login);
}

}  // namespace sluice::files
