#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "connectors/hive/metastore/table.h"
#include "formats/columnar/statistics.h"

namespace sluice::hive {

// What Hive's optimiser is told about one column, gathered while its rows are written.
class ColumnSummary {
 public:
  static ColumnSummary FromJson(const nlohmann::json& json);
  nlohmann::json ToJson() const;

  void Add(std::span<const formats::Slice> slices, int column);
  void Merge(const ColumnSummary& other);

  // The metastore's ColumnStatisticsObj.
  Value ToThrift(const Column& column, const arrow::DataType& type) const;

 private:
  // A HyperLogLog of this many registers is off by about 4.6%.
  static constexpr int kIndexBits = 9;

  void Count(std::string_view value);
  int64_t Distinct() const;

  formats::Statistics statistics_;
  int64_t max_bytes_ = 0;
  std::string registers_ = std::string(1 << kIndexBits, '0');  // Counted from '0', to travel as text.
};

}  // namespace sluice::hive
