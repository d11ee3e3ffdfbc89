#include "connectors/files/write/parquet_schema.h"

#include <re2/re2.h>

#include <map>
#include <string>

#include "base/error.h"
#include "base/text.h"
#include "connectors/files/write/hive_types.h"

namespace sluice::files {
namespace {

// Empty where there is none.
std::string HiveTypeOf(const std::string& physical, std::string annotation) {
  std::erase(annotation, ' ');
  if (annotation.starts_with("decimal(")) return annotation;
  const std::map<std::string_view, std::string_view> types = {
      {"boolean/", "boolean"},      {"int32/", "int"},
      {"int32/int_32", "int"},      {"int32/int_8", "tinyint"},
      {"int32/int_16", "smallint"}, {"int32/date", "date"},
      {"int64/", "bigint"},         {"int64/int_64", "bigint"},
      {"int96/", "timestamp"},      {"float/", "float"},
      {"double/", "double"},        {"binary/", "binary"},
      {"binary/utf8", "string"},    {"binary/string", "string"},
  };
  const auto found = types.find(physical + "/" + annotation);
  return found == types.end() ? "" : std::string(found->second);
}

}  // namespace

std::vector<convert::TargetColumn> ParseParquetSchema(std::string_view text) {
  const RE2 message(R"((?is)\s*message\s+[^\s{]+\s*\{(.*)\}[\s;]*)");
  const RE2 field(R"((?is)(required|optional)\s+(\w+)(?:\s*\(\s*\d+\s*\))?\s+([^\s(){}=]+)\s*(?:\((.*)\))?)");
  std::string body;
  if (!RE2::FullMatch(text, message, &body)) {
    Throw(ErrorKind::kBadJob, "must look like: message m {{ optional int64 id; optional binary s (UTF8); }}");
  }

  std::vector<convert::TargetColumn> columns;
  for (const auto piece : SplitAt(body, ';')) {
    if (Trim(piece).empty()) continue;
    std::string repetition;
    std::string physical;
    std::string name;
    std::string annotation;
    const bool is_flat = RE2::FullMatch(Trim(piece), field, &repetition, &physical, &name, &annotation);
    const std::string type = is_flat ? HiveTypeOf(ToLower(physical), ToLower(annotation)) : "";
    if (type.empty()) {
      Throw(ErrorKind::kBadJob,
            "cannot write the field {}. Fields must be required or optional, and boolean, int32, int64, "
            "int96, float, double or binary, with no annotation but UTF8, DATE, DECIMAL or INT_n",
            Excerpt(Trim(piece)));
    }
    columns.push_back(HiveColumn(name, type));
    columns.back().nullable = EqualsIgnoreCase(repetition, "optional");
  }
  return columns;
}

}  // namespace sluice::files
