#include "connectors/files/hdfs_options.h"

#include <fmt/format.h>

#include "base/text.h"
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
    .name = "haveKerberos", .type = kBool, .help = "Must be false: Kerberos is not supported."};
const Option kKeytab{.name = "kerberosKeytabFilePath", .help = "Unused while `haveKerberos` is false."};
const Option kPrincipal{.name = "kerberosPrincipal", .help = "Unused while `haveKerberos` is false."};
const Option kKerberosConf{
    .name = "kerberosConfFilePath", .type = kNoEffect, .help = "Ignored, as in DataX."};
const Option kUserName{
    .name = "hdfsUsername", .type = kNoEffect, .help = "Ignored, as in DataX; set `HADOOP_USER_NAME`."};
const Option kProtection{.name = "protection", .type = kNoEffect, .help = "Ignored, as in DataX."};

}  // namespace

job::OptionList HdfsConnectionOptions() {
  return {&kDefaultFs, &kHadoopConfig, &kHaveKerberos, &kKeytab,
          &kPrincipal, &kKerberosConf, &kUserName,     &kProtection};
}

std::function<std::unique_ptr<storage::Storage>()> ReadHdfsConnection(const job::Options& options,
                                                                      const Context& /*context*/) {
  if (options.Bool(kHaveKerberos)) {
    options.Fail(kHaveKerberos, "this version of Sluice cannot log in with Kerberos");
  }
  const std::string url(Trim(options.String(kDefaultFs)));
  if (url == "file:///" || url == "file://" || url == "file:/") return storage::OpenLocal;
  options.Fail(kDefaultFs, fmt::format("{} is not file:///", Excerpt(url)));
}

}  // namespace sluice::files
