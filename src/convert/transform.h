#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/reject.h"
#include "convert/conventions.h"

namespace sluice::convert {

struct Transformed {
  std::shared_ptr<arrow::RecordBatch> rows;  // As many as came in.
  std::vector<Reject> rejects;
  std::vector<int64_t> filtered_rows;  // To be dropped without being dirty.
};

// One of DataX's dx_* transformers, applied to whole columns. Thread-safe.
class Transformer {
 public:
  virtual ~Transformer() = default;

  // Throws kBadJob if the column is past the row or an argument does not suit its type.
  virtual std::shared_ptr<arrow::Schema> OutputSchema(const std::shared_ptr<arrow::Schema>& input) const = 0;
  virtual Transformed Apply(const std::shared_ptr<arrow::RecordBatch>& rows) const = 0;

  // About the most by which it makes a row larger.
  virtual int64_t added_bytes() const { return 0; }
};

bool HasTransformer(std::string_view name);

// Throws kBadJob for an unknown name or wrong arguments.
std::unique_ptr<Transformer> MakeTransformer(const std::string& name, int64_t column,
                                             const std::vector<std::string>& arguments,
                                             const Conventions& conventions);

}  // namespace sluice::convert
