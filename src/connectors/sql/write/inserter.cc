#include "connectors/sql/write/inserter.h"

#include <algorithm>

namespace sluice::sql::write {
namespace {

// A way that fails costs about two that work, so one clean batch is too little to go back on.
constexpr int kCleanBatchesToRelax = 3;
// A row that is let in may in turn get a later group refused. After so many rounds, all go alone.
constexpr int kMaxRounds = 3;

}  // namespace

Inserter::Inserter(const Insertion& insertion, std::unique_ptr<Transport> transport)
    : insertion_(insertion),
      transport_(std::move(transport)),
      fastest_(transport_->group_rows() == 1           ? Way::kSift
               : insertion.mode == Mode::kInsertIgnore ? Way::kBulkPastDuplicates
                                                       : Way::kBulk),
      way_(fastest_) {}

std::vector<Reject> Inserter::Insert(const Payload& payload, Range rows) {
  const std::vector<Refusal> refusals = Send(payload, rows);
  clean_batches_ = refusals.empty() ? clean_batches_ + 1 : 0;
  if (clean_batches_ >= kCleanBatchesToRelax) way_ = fastest_;

  std::vector<Reject> rejects;
  for (const auto& [row, error] : refusals) {
    const RejectCode code = error.bad_row.value_or(RejectCode::kRefusedByTarget);
    if (code == RejectCode::kDuplicateKey && insertion_.mode == Mode::kInsertIgnore) continue;
    rejects.push_back(
        {.row = payload.kept[row.begin], .column = Blame(error), .code = code, .reason = error.what()});
  }
  return rejects;
}

std::vector<Refusal> Inserter::Send(const Payload& payload, Range rows) {
  const bool inserts = insertion_.mode == Mode::kInsert || insertion_.mode == Mode::kInsertIgnore;
  while (way_ != Way::kSift) {
    if (auto refusals = transport_->Bulk(payload, rows, way_ == Way::kBulkPastDuplicates)) {
      return std::move(*refusals);
    }
    transport_->Undo();
    way_ = way_ == Way::kBulk && inserts ? Way::kBulkPastDuplicates : Way::kSift;
    clean_batches_ = 0;
  }
  return Sift(payload, rows);
}

// Sends small groups to learn which hold a bad row, then starts over with those groups taken apart.
// Each round keeps the source's order, and costs one round trip however many rows are bad.
std::vector<Refusal> Inserter::Sift(const Payload& payload, Range rows) {
  std::vector<Range> statements = Cut(*transport_, payload, rows, {transport_->group_rows()});
  for (int round = 1;; ++round) {
    std::vector<Refusal> refusals = transport_->Each(payload, statements);
    if (std::ranges::all_of(refusals, [](const Refusal& refusal) { return refusal.rows.size() == 1; })) {
      return refusals;
    }
    transport_->Undo();

    std::vector<Range> finer;
    auto refused = refusals.begin();
    for (const Range statement : statements) {
      const bool was_refused = refused != refusals.end() && refused->rows.begin == statement.begin;
      if (was_refused) ++refused;
      const int step = was_refused || round == kMaxRounds ? 1 : statement.size();
      for (int at = statement.begin; at < statement.end; at += step) finer.push_back({at, at + step});
    }
    statements = std::move(finer);
  }
}

// The column that the server names, or the first of the constraint that it names.
int Inserter::Blame(const ServerError& error) const {
  if (!error.column.empty()) return insertion_.Find(error.column);
  const std::string_view message = error.what();
  const auto mentions = [&](const std::string& name) {
    for (size_t at = 0; !name.empty() && (at = message.find(name, at + 1)) != message.npos;) {
      if (message.find_first_of("'\"`.", at - 1) == at - 1 &&
          message.find_first_of("'\"`", at + name.size()) == at + name.size()) {
        return true;
      }
    }
    return false;
  };
  for (const Constraint& constraint : insertion_.table.constraints) {
    if (!constraint.columns.empty() && mentions(constraint.name))
      return insertion_.Find(constraint.columns[0]);
  }
  return Reject::kNoColumn;
}

}  // namespace sluice::sql::write
