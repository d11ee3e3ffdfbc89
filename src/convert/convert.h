#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "base/reject.h"
#include "convert/conventions.h"
#include "convert/target_column.h"

namespace sluice::convert {

// What conversion has to say about the rows of one batch.
struct Findings {
  std::vector<Reject> rejects;
  NullTally nulls;
};

// Turns a column of any of Sluice's types into one target column. Thread-safe.
class ColumnConverter {
 public:
  // `index` goes into the rejects. Throws kBadJob for a bad `date_pattern`.
  ColumnConverter(TargetColumn target, int index, const Conventions& conventions);

  const TargetColumn& target() const;

  // False where no value of that type but NULL could convert, as from binary to a number.
  bool Accepts(const arrow::DataType& source) const;

  // The result has the same length, and shares the input's buffers where nothing changes. A value
  // arrives exactly or gets a reject, and the result's value in that row is then meaningless.
  // The input's type may differ from call to call. Every type converts to utf8 without loss.
  std::shared_ptr<arrow::Array> Convert(const std::shared_ptr<arrow::Array>& values,
                                        Findings& findings) const;

  // For a column that was to be of type `planned`. Where it came as text because of a value such as
  // `infinity`, its dates are still converted as dates.
  std::shared_ptr<arrow::Array> Convert(const std::shared_ptr<arrow::Array>& values,
                                        const std::shared_ptr<arrow::DataType>& planned,
                                        Findings& findings) const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace sluice::convert
