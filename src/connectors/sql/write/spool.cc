#include "connectors/sql/write/spool.h"

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/compression.h>

#include "base/arrow_status.h"

namespace sluice::sql::write {

std::shared_ptr<arrow::Buffer> PackForSpool(const arrow::RecordBatch& rows) {
  arrow::ipc::IpcWriteOptions options;
  options.codec = Unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4_FRAME));
  options.use_threads = false;
  const auto out = Unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer = Unwrap(arrow::ipc::MakeStreamWriter(out, rows.schema(), options));
  Check(writer->WriteRecordBatch(rows));
  Check(writer->Close());
  return Unwrap(out->Finish());
}

SpoolWriter::SpoolWriter(std::filesystem::path path)
    : path_(std::move(path)), file_(Unwrap(arrow::io::FileOutputStream::Open(path_))) {}

SpoolWriter::~SpoolWriter() {
  std::error_code ignored;
  if (!file_->closed()) std::filesystem::remove(path_, ignored);
}

void SpoolWriter::Append(const arrow::Buffer& packed) {
  if (const arrow::Status status = file_->Write(packed.data(), packed.size()); !status.ok()) {
    Throw(
        ErrorKind::kFatal,
        R"(cannot spool the rows to {}: {}. Point SLUICE_STATE_DIR at a larger disk, or set "commit": "batch")",
        path_.string(), status.ToString());
  }
}

std::string SpoolWriter::Finish() {
  Check(file_->Close());
  return fmt::format("\"{}\"", path_.filename().string());
}

SpoolReader::SpoolReader(const std::filesystem::path& path)
    : file_(Unwrap(arrow::io::ReadableFile::Open(path))) {}

std::shared_ptr<arrow::RecordBatch> SpoolReader::Next() {
  if (Unwrap(file_->Tell()) == Unwrap(file_->GetSize())) return nullptr;
  arrow::ipc::IpcReadOptions options;
  options.use_threads = false;
  return Unwrap(Unwrap(arrow::ipc::RecordBatchStreamReader::Open(file_, options))->ToRecordBatches()).at(0);
}

}  // namespace sluice::sql::write
