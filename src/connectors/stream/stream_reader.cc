#include "connectors/stream/stream_reader.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "connectors/stream/generated_column.h"

namespace sluice::stream {
namespace {

using job::Option;
using job::OptionType;

const Option kRows{.name = "sliceRecordCount",
                   .type = OptionType::kInteger,
                   .required = true,
                   .min = 1,
                   .help = "The rows that each channel makes."};
const Option kColumn{.name = "column",
                     .type = OptionType::kObjectList,
                     .required = true,
                     .children = GeneratedColumn::DeclaredOptions(),
                     .help = "The columns of a row."};

struct Table {
  std::vector<GeneratedColumn> columns;
  std::shared_ptr<arrow::Schema> schema;
  int64_t rows_per_split = 0;
};

class StreamReader : public Reader {
 public:
  StreamReader(const Table& table, BatchSize size) : table_(table), rows_left_(table.rows_per_split) {
    for (const GeneratedColumn& column : table.columns) row_bytes_ += column.max_value_bytes();
    batch_rows_ = std::max<int64_t>(std::min({size.rows, size.bytes / row_bytes_, rows_left_}), 1);
    for (const GeneratedColumn& column : table.columns) {
      constants_.push_back(column.is_constant() ? column.Generate(batch_rows_, 0) : nullptr);
    }
  }

  std::optional<Fetched> Next() override {
    if (rows_left_ == 0) return std::nullopt;
    const int64_t rows = std::min(batch_rows_, rows_left_);
    rows_left_ -= rows;
    return Fetched{.bytes = rows * row_bytes_,
                   .decode = [this, rows, seed = seeds_()] { return Generate(rows, seed); }};
  }

 private:
  Batch Generate(int64_t rows, uint64_t seed) const {
    std::mt19937_64 seeds(seed);
    std::vector<std::shared_ptr<arrow::Array>> arrays;
    arrays.reserve(constants_.size());
    for (size_t i = 0; i < constants_.size(); ++i) {
      arrays.push_back(constants_[i] ? constants_[i]->Slice(0, rows)
                                     : table_.columns[i].Generate(rows, seeds()));
    }
    return {.rows = arrow::RecordBatch::Make(table_.schema, rows, std::move(arrays))};
  }

  const Table& table_;
  int64_t rows_left_;
  int64_t row_bytes_ = 0;
  int64_t batch_rows_ = 0;
  std::vector<std::shared_ptr<arrow::Array>> constants_;  // Shared by all batches; null for a random column.
  std::mt19937_64 seeds_{std::random_device()()};
};

class StreamSource : public Source {
 public:
  StreamSource(const job::Options& options, const Context& context) : channels_(context.channels) {
    arrow::FieldVector fields;
    for (const job::Options& column : options.Objects(kColumn)) {
      const auto& type = table_.columns.emplace_back(column, context.conventions).type();
      fields.push_back(arrow::field(fmt::format("column{}", fields.size()), type));
    }
    table_.schema = arrow::schema(std::move(fields));
    table_.rows_per_split = options.Integer(kRows);
  }

  ReadPlan Plan() override {
    ReadPlan plan{.schema = table_.schema, .consistency = "generated rows"};
    for (int i = 0; i < channels_; ++i)
      plan.splits.push_back({.label = fmt::format("slice {}", i), .data = "{}"});
    return plan;
  }

  std::unique_ptr<Reader> OpenReader(const Split& /*split*/, BatchSize size,
                                     std::stop_token /*stop*/) override {
    return std::make_unique<StreamReader>(table_, size);
  }

 private:
  int channels_;
  Table table_;
};

}  // namespace

Plugin<Source> StreamReaderPlugin() {
  return {.name = "streamreader",
          .help = "Makes rows of constant or random values, to try out a target.",
          .options = {&kRows, &kColumn},
          .make = [](const job::Options& options, const Context& context) {
            return std::make_unique<StreamSource>(options, context);
          }};
}

}  // namespace sluice::stream
