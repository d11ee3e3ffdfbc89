#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "contract/sink.h"
#include "contract/source.h"
#include "convert/convert.h"
#include "convert/transform.h"
#include "engine/dirty_row.h"
#include "engine/report.h"

namespace sluice::engine {

using Transformers = std::vector<std::unique_ptr<convert::Transformer>>;

// A batch that is ready for Writer::Write.
struct ReadyBatch {
  Batch source;
  Encoded encoded;              // Without rows if none is left.
  std::vector<int64_t> kept;    // Where each encoded row stood in the source; empty if all were kept.
  std::vector<DirtyRow> dirty;  // So far.
  Counts counts;                // All but the written and the dirty.
  double seconds_transforming = 0;
};

// What happens to rows between a reader and a writer: transform, convert, drop the dirty, encode.
class RowPath {
 public:
  // `source` is the schema after the transformers. Throws kBadJob if it does not suit the target.
  RowPath(const Transformers& transformers, const arrow::Schema& source,
          const std::vector<convert::TargetColumn>& target, const convert::Conventions& conventions);

  // What a row takes on its way even if the source sends next to nothing for it, as for NULLs.
  int64_t least_row_bytes() const;

  // Thread-safe.
  ReadyBatch Process(Batch batch, const Writer& writer) const;

  // The dirty rows for rejects that count as a writer's rows do. See ReadyBatch::kept.
  std::vector<DirtyRow> RefusedRows(std::vector<Reject> rejects, const std::vector<int64_t>& kept) const;

 private:
  const Transformers& transformers_;
  std::vector<convert::ColumnConverter> converters_;
  arrow::DataTypeVector source_types_;
  std::vector<std::string> source_names_;
  std::vector<std::string> target_names_;
};

}  // namespace sluice::engine
