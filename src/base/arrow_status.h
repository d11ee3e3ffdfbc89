#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <utility>

#include "base/error.h"

namespace sluice {

// Carries an Error through one of Arrow's interfaces; Check gives it back with its kind.
arrow::Status ToStatus(const Error& error);

[[noreturn]] void ThrowStatus(const arrow::Status& status);

inline void Check(const arrow::Status& status) {
  if (!status.ok()) ThrowStatus(status);
}

template <typename T>
T Unwrap(arrow::Result<T> result) {
  Check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace sluice
