#include "connectors/mysql/write/loader.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "connectors/mysql/write/column_types.h"
#include "connectors/mysql/write/transport.h"
#include "convert/conversion.h"

namespace sluice::mysql {
namespace {

// More than a value takes besides its own bytes, and a statement besides its values.
constexpr int64_t kValueOverhead = 96;
constexpr int64_t kStatementOverhead = 1024;

}  // namespace

bool TableLoader::NeedsZone(const write::Insertion& insertion, const arrow::Schema& source) {
  return std::ranges::contains(insertion.columns, "timestamp", &write::Column::base_type) &&
         std::ranges::any_of(source.fields(),
                             [](const auto& field) { return convert::IsInstant(*field->type()); });
}

// The server reads a TIMESTAMP in the session's zone, where an hour repeats when the clocks go back.
// In UTC, NOW() would change for defaults and triggers. So the session is held at its present offset.
TableLoader::TableLoader(const write::Insertion& insertion, const arrow::Schema& source,
                         const Abilities& abilities, const std::optional<PresentZone>& zone,
                         const Connection& connection)
    : insertion_(insertion), abilities_(abilities) {
  // LOAD DATA LOCAL and IGNORE change what the statements in a trigger do, and skip a view's checks.
  abilities_.load_data &= insertion.table.ordinary && insertion.table.transactional;
  // It also makes up a value for a column that lacks one, without a warning.
  abilities_.load_data &= insertion.FirstOmitted() == nullptr;
  if (zone) pinned_offset_ = zone->offset_seconds;

  for (int i = 0; i < source.num_fields(); ++i) {
    const write::Column& column = insertion.columns[i];
    convert::TargetColumn& target = columns_.emplace_back(TargetColumnFor(column, *source.field(i)->type()));
    target.empty_as_null &= insertion.empty_as_null;

    Placement& placement = placements_.emplace_back(connection.QuoteName(column.name));
    if (column.base_type == "bit" || column.base_type == "year") {
      placement.in_load = "CAST({} AS UNSIGNED)";
    } else if (target.type->id() == arrow::Type::BINARY) {
      placement.in_load = "UNHEX({})";
    } else if (zone && column.base_type == "timestamp" && !convert::IsInstant(*target.type)) {
      placement.in_load = placement.in_statement =
          fmt::format("CONVERT_TZ({{}}, {}, @@time_zone)", connection.QuoteText(zone->name));
    }
  }
}

write::Payload TableLoader::Encode(std::shared_ptr<arrow::RecordBatch> rows,
                                   convert::Findings& findings) const {
  arrow::ArrayVector columns = rows->columns();
  for (int i = 0; i < std::ssize(columns); ++i) {
    columns[i] = MakeSendable(insertion_.columns[i], i, columns[i], pinned_offset_.value_or(0), findings);
  }
  write::Payload payload(write::WithColumns(*rows, std::move(columns)));
  const bool all_fit = FitsPacket(payload, 0, rows->num_rows() - 1);
  if (abilities_.load_data) payload.bytes.Reserve(payload.EstimateBytes());
  // Parameters are cheap enough to encode while the server works on the statement before.
  payload.EncodeRows(findings, [&](int64_t row, ByteBuffer& out) {
    if (!all_fit && !FitsPacket(payload, row, row)) {
      const auto size = [&](const write::Cells& cells) {
        return cells.holds_bytes() ? cells.Bytes(row).size() : 0;
      };
      findings.rejects.push_back(
          {.row = row,
           .column =
               static_cast<int>(std::ranges::max_element(payload.cells, {}, size) - payload.cells.begin()),
           .code = RejectCode::kTooLong,
           .reason = fmt::format("a row of {} bytes does not fit the server's max_allowed_packet of {}",
                                 payload.VariableBytes(row, row), abilities_.max_packet)});
    } else if (abilities_.load_data) {
      AppendLine(payload.cells, row, out);
    }
  });
  return payload;
}

std::unique_ptr<write::Transport> TableLoader::Open(write::Session& session, const std::string& table) const {
  return OpenTransport(*this, static_cast<Connection&>(session.connection()), table);
}

std::string TableLoader::Statement(const std::string& table, int rows, bool ignore,
                                   const std::function<std::string(int, int)>& value) const {
  const write::Mode mode = insertion_.mode;
  std::string text = fmt::format("{} INTO {}",
                                 mode == write::Mode::kReplace ? "REPLACE"
                                 : ignore                      ? "INSERT IGNORE"
                                                               : "INSERT",
                                 table);
  const auto append_list = [&](std::string_view start, const auto& item) {
    for (int i = 0; i < std::ssize(placements_); ++i) text.append(i == 0 ? start : ",").append(item(i));
  };
  append_list(" (", [&](int i) { return placements_[i].column; });
  for (int row = 0; row < rows; ++row) {
    append_list(row == 0 ? ") VALUES (" : "),(",
                [&](int i) { return fmt::format(fmt::runtime(placements_[i].in_statement), value(row, i)); });
  }
  text += ")";
  if (mode == write::Mode::kUpdate) {
    append_list(" ON DUPLICATE KEY UPDATE ",
                [&](int i) { return fmt::format("{0} = VALUES({0})", placements_[i].column); });
  }
  return text;
}

bool TableLoader::FitsPacket(const write::Payload& payload, int64_t first, int64_t last) const {
  const int64_t values = (last - first + 1) * std::ssize(columns_);
  // As SQL text, each byte may take two.
  const int64_t bytes = payload.VariableBytes(first, last) * (abilities_.plain_sql ? 2 : 1);
  return bytes + values * kValueOverhead + kStatementOverhead <= abilities_.max_packet;
}

}  // namespace sluice::mysql
