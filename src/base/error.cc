#include "base/error.h"

#include <new>

namespace sluice {

void ThrowFormatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::kFatal, "out of memory; lower --memory or the job's channel count"};
  } catch (const std::exception& error) {
    return {ErrorKind::kFatal, error.what()};
  }
}

}  // namespace sluice
