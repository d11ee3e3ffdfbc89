#include "base/arrow_status.h"

#include <memory>
#include <string>

namespace sluice {
namespace {

struct KindDetail final : arrow::StatusDetail {
  explicit KindDetail(ErrorKind error_kind) : kind(error_kind) {}
  const char* type_id() const override { return "sluice::ErrorKind"; }
  std::string ToString() const override { return {}; }

  ErrorKind kind;
};

}  // namespace

arrow::Status ToStatus(const Error& error) {
  return {arrow::StatusCode::IOError, error.what(), std::make_shared<KindDetail>(error.kind())};
}

void ThrowStatus(const arrow::Status& status) {
  if (const auto* detail = dynamic_cast<const KindDetail*>(status.detail().get())) {
    throw Error(detail->kind, status.message());
  }
  if (status.detail()) Throw(ErrorKind::kFatal, "{}: {}", status.message(), status.detail()->ToString());
  throw Error(ErrorKind::kFatal, status.message());
}

}  // namespace sluice
