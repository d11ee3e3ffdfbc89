#pragma once

#include <arrow/status.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "storage/hdfs/cluster.h"
#include "storage/hdfs/shim/shim.h"

namespace sluice::storage {

// How a call to the shim ended.
struct HdfsReply {
  bool ok() const { return outcome == HdfsOutcome::kOk; }
  bool IsPassing() const;
  // `action` is like "create hdfs://ns/t/f". The status carries an ErrorKind.
  arrow::Status ToStatus(std::string_view action) const;

  HdfsOutcome outcome = HdfsOutcome::kOk;
  std::string message;
};

HdfsReply CallOnce(std::chrono::milliseconds timeout, const std::function<HdfsOutcome(HdfsCall*)>& call);

// Whichever of a cluster's NameNodes is active. Thread-safe.
class NameNode {
 public:
  explicit NameNode(HdfsCluster cluster);

  const HdfsCluster& cluster() const { return cluster_; }

  // Repeats the request through a failover, for a bounded time. So it may take effect more than once.
  HdfsReply Call(const std::function<HdfsOutcome(HdfsCall*, const HdfsClient*)>& request);

 private:
  std::shared_ptr<HdfsClient> MakeClient() const;
  std::shared_ptr<HdfsClient> client();
  void ReplaceSilentClient(const std::shared_ptr<HdfsClient>& silent);

  const HdfsCluster cluster_;
  // Not for a lone NameNode that has never answered, which is more likely a wrong address than a
  // failover. Nor again after a wait in vain, so that a failing run ends soon.
  std::atomic<bool> worth_waiting_;

  std::mutex mutex_;  // Guards the next two.
  size_t first_to_ask_ = 0;
  std::shared_ptr<HdfsClient> client_;
};

}  // namespace sluice::storage
