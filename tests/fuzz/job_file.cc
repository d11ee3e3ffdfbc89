#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "job/date_expression.h"
#include "job/json_parser.h"
#include "job/jvm_flags.h"
#include "job/text_file.h"

namespace sluice::job {
namespace {

template <typename Read>
void AllowRefusal(const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadJob) std::abort();
  }
}

void ReadEveryWay(const std::string& text) {
  std::string json = "null";
  const Variables variables = {{"a", text.substr(text.size() / 2)}, {"b", ""}};
  // The input must not choose files of this host to read.
  if (!text.contains("file:")) AllowRefusal([&] { json = ParseJson(text, "f", &variables).root.ToJson(); });
  if (ParseJson(json, "f").root.ToJson() != json) std::abort();

  Variables flags;
  AllowRefusal([&] { ReadJvmFlags(text, "-p", flags); });
  AllowRefusal([&] { ExpandDateExpressions("$[" + text + "]", 1710441045); });
}

}  // namespace
}  // namespace sluice::job

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  sluice::job::ReadEveryWay(sluice::job::Decode({reinterpret_cast<const char*>(data), size}, "UTF-8").text);
  return 0;
}
