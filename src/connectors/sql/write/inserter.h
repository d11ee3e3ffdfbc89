#pragma once

#include <memory>
#include <vector>

#include "base/reject.h"
#include "connectors/sql/write/dialect.h"

namespace sluice::sql::write {

// Gets the result of strict row-by-row inserts out of a transport, by the fastest way that the last
// batches suggest will work.
class Inserter {
 public:
  Inserter(const Insertion& insertion, std::unique_ptr<Transport> transport);

  // The rejects count rows as Payload::rows does.
  std::vector<Reject> Insert(const Payload& payload, Range rows);

 private:
  enum class Way { kBulk, kBulkPastDuplicates, kSift };

  std::vector<Refusal> Send(const Payload& payload, Range rows);
  std::vector<Refusal> Sift(const Payload& payload, Range rows);
  int Blame(const ServerError& error) const;

  const Insertion& insertion_;
  std::unique_ptr<Transport> transport_;
  const Way fastest_;
  Way way_;
  int clean_batches_ = 0;
};

}  // namespace sluice::sql::write
