#include "connectors/hive/write/staged_file.h"

#include <arrow/filesystem/filesystem.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/arrow_status.h"
#include "base/fault_point.h"
#include "connectors/files/write/file_names.h"

namespace sluice::hive {
namespace {

struct Payload {
  std::any encoded;
  int64_t rows = 0;
  std::vector<ColumnSummary> columns;
};

class StaticWriter final : public Writer {
 public:
  explicit StaticWriter(const WriterSetup& setup)
      : shape_(setup.shape), file_(setup, *setup.places.Find({shape_.StaticName()})[0], setup.memory_bytes) {}

  Encoded Encode(std::shared_ptr<arrow::RecordBatch> rows) const override {
    Encoded encoded = file_.Encode(shape_.FileRows(*rows));
    encoded.rows = std::move(rows);
    return encoded;
  }

  std::vector<Reject> Write(const Encoded& batch) override {
    file_.Append(batch);
    return {};
  }

  Receipt Finish() override {
    file_.Finish();
    return ToReceipt({file_.Close()});
  }

 private:
  const RowShape& shape_;
  StagedFile file_;
};

}  // namespace

Receipt ToReceipt(const std::vector<FileRecord>& records) {
  nlohmann::json list = nlohmann::json::array();
  for (const FileRecord& record : records) {
    if (record.rows == 0) continue;
    nlohmann::json columns = nlohmann::json::array();
    for (const ColumnSummary& column : record.columns) columns.push_back(column.ToJson());
    list.push_back({record.partition, record.name, record.rows, std::move(columns)});
  }
  return list.dump();
}

std::vector<FileRecord> FromReceipt(const Receipt& receipt) {
  std::vector<FileRecord> records;
  for (const auto& item : nlohmann::json::parse(receipt)) {
    records.push_back({.partition = item.at(0), .name = item.at(1), .rows = item.at(2)});
    for (const auto& column : item.at(3)) records.back().columns.push_back(ColumnSummary::FromJson(column));
  }
  return records;
}

StagedFile::StagedFile(const WriterSetup& setup, const Place& place, int64_t memory_bytes) : setup_(setup) {
  const formats::FileFormat& format = *place.encoding->format;
  const auto& schema = setup.shape.file_schema();
  record_ = {
      .partition = place.name,
      .name = files::FileNameOf({.file_name = "part", .extension = format.extension()}, files::NewFileId()),
      .columns = std::vector<ColumnSummary>(setup.analyze ? schema->num_fields() : 0)};
  const auto opened = setup.files.OpenOutputStream(setup.staging.PathFor(record_.name));
  if (!opened.ok()) setup.staging.CheckStillHeld();
  out_ = Unwrap(opened);
  encoder_ = format.NewFile(schema, {.out = out_, .cpu = setup.context.cpu, .memory_bytes = memory_bytes});
}

Encoded StagedFile::Encode(std::shared_ptr<arrow::RecordBatch> rows) const {
  Encoded encoded{.rows = std::move(rows)};
  Payload payload{.encoded = encoder_->Encode(encoded.rows, encoded.rejects)};
  for (Reject& reject : encoded.rejects) reject.column = setup_.shape.JobColumn(reject.column);

  const auto kept = formats::SlicesWithout(encoded.rows, encoded.rejects);
  for (const auto& slice : kept) payload.rows += slice.length;
  for (int i = 0; setup_.analyze && !kept.empty() && i < encoded.rows->num_columns(); ++i) {
    payload.columns.emplace_back().Add(kept, i);
  }
  encoded.payload = std::move(payload);
  return encoded;
}

void StagedFile::Append(const Encoded& encoded) {
  const auto& payload = std::any_cast<const Payload&>(encoded.payload);
  encoder_->Append(payload.encoded);
  record_.rows += payload.rows;
  for (size_t i = 0; i < payload.columns.size(); ++i) record_.columns[i].Merge(payload.columns[i]);
}

void StagedFile::Finish() { std::exchange(encoder_, nullptr)->Finish(); }

FileRecord StagedFile::Close() {
  Check(out_->Close());
  FaultPoint("files.file_closed");
  return std::move(record_);
}

std::unique_ptr<Writer> MakeStaticWriter(const WriterSetup& setup) {
  return std::make_unique<StaticWriter>(setup);
}

}  // namespace sluice::hive
