#pragma once

#include <arrow/io/memory.h>
#include <arrow/record_batch.h>

#include <memory>
#include <vector>

#include "base/arrow_status.h"
#include "base/thread_pool.h"
#include "formats/file_encoder.h"

namespace sluice::formats {

struct EncodedFile {
  std::shared_ptr<arrow::Buffer> bytes;
  std::vector<Reject> rejects;  // By row of the whole file.
};

struct Feeding {
  int64_t batch_rows = 4096;
  int64_t memory_bytes = 64 << 20;
};

// Writes `rows` as a writer would, into memory.
inline EncodedFile EncodeFile(const FileFormat& format, const std::shared_ptr<arrow::RecordBatch>& rows,
                              Feeding feeding = {}) {
  ThreadPool pool(3);
  const auto out = Unwrap(arrow::io::BufferOutputStream::Create());
  const auto encoder = format.NewFile(rows->schema(), {out, &pool, feeding.memory_bytes});
  EncodedFile file;
  for (int64_t first = 0; first < rows->num_rows(); first += feeding.batch_rows) {
    std::vector<Reject> rejects;
    encoder->Append(encoder->Encode(rows->Slice(first, feeding.batch_rows), rejects));
    for (Reject& reject : rejects) file.rejects.emplace_back(std::move(reject)).row += first;
  }
  encoder->Finish();
  file.bytes = Unwrap(out->Finish());
  return file;
}

}  // namespace sluice::formats
