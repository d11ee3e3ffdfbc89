#include "formats/table/table_file.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <parquet/exception.h>

#include <array>

#include "base/arrow_status.h"

namespace sluice::formats {
namespace {

struct Kind {
  std::string_view name;
  std::string_view word;  // As `fileType` spells it.
  std::string_view magic;
};

// By FileType.
constexpr std::array<Kind, 5> kKinds = {{{"text", "text", ""},
                                         {"ORC", "orc", "ORC"},
                                         {"Parquet", "parquet", "PAR1"},
                                         {"a SequenceFile", "seq", "SEQ"},
                                         {"an RCFile", "rc", "RCF"}}};

void CheckMagic(FileType type, std::string_view head) {
  // The first RCFiles began as SequenceFiles do.
  const bool is_old_rc = head.starts_with("SEQ") && head.contains("RCFile$KeyBuffer");
  if (is_old_rc) head = "RCF";
  if (head.starts_with(kKinds[std::to_underlying(type)].magic)) return;
  for (const Kind& kind : std::span(kKinds).subspan(1)) {
    if (head.starts_with(kind.magic)) {
      Throw(ErrorKind::kFatal, R"(it is {}. Set "fileType": "{}", or move the file away)", kind.name,
            kind.word);
    }
  }
  Throw(ErrorKind::kFatal, "it does not start as such a file does. Check fileType, or move the file away");
}

Error CurrentCause() {
  try {
    throw;
  } catch (const ::parquet::ParquetStatusException& wrapped) {
    // The storage's own error, whose kind decides whether the engine retries.
    try {
      ThrowStatus(wrapped.status());
    } catch (const Error& error) {
      return error;
    }
  } catch (const std::exception&) {
    return CurrentError();
  }
}

}  // namespace

std::unique_ptr<TableFile> OpenTableFile(FileInput in, const ReadFormat& format,
                                         const convert::Conventions& conventions) {
  CheckMagic(format.type, std::string_view(*Unwrap(in->ReadAt(0, 128))));
  switch (format.type) {
    case FileType::kOrc:
      return OpenOrc(std::move(in), conventions);
    case FileType::kParquet:
      return OpenParquet(std::move(in), format.int96, conventions);
    case FileType::kRc:
      return OpenRcFile(std::move(in), format);
    default:
      return OpenSequenceFile(std::move(in), format.layout);
  }
}

void RethrowNamingFile(std::string_view file, FileType type) {
  const Error cause = CurrentCause();
  if (cause.kind() == ErrorKind::kTransient) throw Error(cause);
  Throw(cause.kind(), "cannot read {} as {}: {}", file, kKinds[std::to_underlying(type)].name, cause.what());
}

}  // namespace sluice::formats
