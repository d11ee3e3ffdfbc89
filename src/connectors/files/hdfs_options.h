#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "contract/context.h"
#include "job/option.h"
#include "storage/storage.h"

namespace sluice::files {

// The keys that say how to reach HDFS, for reading and writing alike.
job::OptionList HdfsConnectionOptions();

// From the job's keytab with `haveKerberos`, else from the ticket cache. Opening HDFS does this by itself.
void LogInToKerberos(const job::Options& options, const Context& context);

struct HdfsConnection {
  std::string root;  // The path in defaultFS, if it has one. The job's paths follow it.
  std::function<std::unique_ptr<storage::Storage>()> open;
};

// Checks those keys. Nothing outside the process is reached before `open`, which `context` must outlive.
HdfsConnection ReadHdfsConnection(const job::Options& options, const Context& context);

// The same for a plugin that learns the file system's URL elsewhere. Nothing if it is of another kind.
job::OptionList HadoopOptions();
std::optional<HdfsConnection> FindFileSystem(const std::string& url, const job::Options& options,
                                             const Context& context);

// Who the job says that it is where there is no Kerberos; empty for the system's user.
std::string HadoopUser(const Context& context);

}  // namespace sluice::files
