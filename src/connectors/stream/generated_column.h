#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "convert/conventions.h"
#include "job/option.h"

namespace sluice::stream {

// One entry of streamreader's `column`: a constant, or random values in a range.
class GeneratedColumn {
 public:
  static job::OptionList DeclaredOptions();

  GeneratedColumn(const job::Options& options, const convert::Conventions& conventions);

  const std::shared_ptr<arrow::DataType>& type() const { return type_; }
  bool is_constant() const { return constant_ != nullptr; }
  int64_t max_value_bytes() const;

  std::shared_ptr<arrow::Array> Generate(int64_t rows, uint64_t seed) const;

 private:
  void ReadRange(const job::Options& options, const convert::Conventions& conventions);

  std::shared_ptr<arrow::DataType> type_;
  std::shared_ptr<arrow::Array> constant_;  // One row.
  int64_t low_ = 0;
  int64_t high_ = 0;
};

}  // namespace sluice::stream
