#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "connectors/sql/write/dialect.h"
#include "connectors/sql/write/settings.h"

namespace sluice::sql::write {

// One table of the job, and how the source's columns get into it.
struct Target {
  // Matches the job's columns with those of `table`. Throws kBadJob.
  void Bind(Table table, const Settings& settings, const Dialect& dialect, Session& session,
            const arrow::Schema& source);
  // From now on, Encode takes the source's types. For when the engine cannot convert for this table:
  // it did not exist yet, or the job's tables differ.
  void ConvertHere(const arrow::Schema& source, const convert::Conventions& conventions);

  // Thread-safe.
  Payload Encode(std::shared_ptr<arrow::RecordBatch> rows, convert::Findings& findings) const;
  // For each of the payload's rows, whether it gives all of one of Insertion::MatchingKeys.
  std::vector<bool> HaveKeys(const Payload& payload) const;

  std::string written;    // Its name in the job.
  std::string name;       // From Session::Qualify.
  std::string load_into;  // The same, or its stand-in.
  Insertion insertion;
  std::unique_ptr<Loader> loader;  // Null until Bind.
  std::vector<convert::ColumnConverter> converters;
};

}  // namespace sluice::sql::write
