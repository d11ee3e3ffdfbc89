#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/connection.h"
#include "connectors/mysql/write/dialect.h"
#include "connectors/mysql/write/encoding.h"

namespace sluice::mysql {

// What a server lets a writer do.
struct Abilities {
  bool plain_sql = false;  // No prepared statements, pipelining or savepoints.
  bool load_data = false;
  int64_t max_packet = 0;
};

// The session's time zone.
struct PresentZone {
  std::string name;
  int offset_seconds = 0;  // Now.
};

class TableLoader final : public write::Loader {
 public:
  // `zone` is needed where NeedsZone says so.
  TableLoader(const write::Insertion& insertion, const arrow::Schema& source, const Abilities& abilities,
              const std::optional<PresentZone>& zone, const Connection& connection);
  static bool NeedsZone(const write::Insertion& insertion, const arrow::Schema& source);

  const std::vector<convert::TargetColumn>& columns() const override { return columns_; }
  write::Payload Encode(std::shared_ptr<arrow::RecordBatch> rows, convert::Findings& findings) const override;
  std::unique_ptr<write::Transport> Open(write::Session& session, const std::string& table) const override;

  const write::Insertion& insertion() const { return insertion_; }
  const Abilities& abilities() const { return abilities_; }
  const std::vector<Placement>& placements() const { return placements_; }
  // The offset that the session must be held at while it loads, if any.
  const std::optional<int>& pinned_offset() const { return pinned_offset_; }

  // `value(row, column)` gives the SQL for one value.
  std::string Statement(const std::string& table, int rows, bool ignore,
                        const std::function<std::string(int, int)>& value) const;
  // Whether a statement with the batch's rows from `first` to `last` is sure to fit max_allowed_packet.
  bool FitsPacket(const write::Payload& payload, int64_t first, int64_t last) const;

 private:
  const write::Insertion& insertion_;
  Abilities abilities_;
  std::optional<int> pinned_offset_;
  std::vector<convert::TargetColumn> columns_;
  std::vector<Placement> placements_;
};

}  // namespace sluice::mysql
