#include "convert/transform.h"

#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "convert/transformers.h"

namespace sluice::convert {
namespace {

struct Kind {
  std::string_view name;
  size_t arguments;
  std::string_view usage;
  std::unique_ptr<Transformer> (*make)(const TransformerCall&);
};

constexpr std::array<Kind, 5> kKinds = {{
    {"dx_substr", 2, "start, length", MakeSubstr},
    {"dx_pad", 3, "l or r, length, pad", MakePad},
    {"dx_replace", 3, "start, length, text", MakeReplace},
    {"dx_digest", 2, "md5 or sha1, toUpperCase or toLowerCase", MakeDigest},
    {"dx_filter", 2, "operator, value", MakeFilter},
}};

}  // namespace

void TransformerCall::Fail(std::string_view problem) const {
  Throw(ErrorKind::kBadJob, "{} on column {}: {}", name, column, problem);
}

void TransformerCall::CheckColumn(const arrow::Schema& schema) const {
  if (column < schema.num_fields()) return;
  Fail(fmt::format("the row has only {} columns, and columnIndex counts from 0", schema.num_fields()));
}

bool HasTransformer(std::string_view name) { return std::ranges::contains(kKinds, name, &Kind::name); }

std::unique_ptr<Transformer> MakeTransformer(const std::string& name, int64_t column,
                                             const std::vector<std::string>& arguments,
                                             const Conventions& conventions) {
  const TransformerCall call{name, static_cast<int>(column), arguments, conventions};
  std::vector<std::string_view> names;
  for (const Kind& kind : kKinds) {
    names.push_back(kind.name);
    if (kind.name != name) continue;
    if (column < 0) Throw(ErrorKind::kBadJob, "{} needs a columnIndex, which counts from 0", name);
    if (column != call.column) {
      Throw(ErrorKind::kBadJob, "{}: columnIndex {} is not a column; it counts from 0", name, column);
    }
    if (arguments.size() != kind.arguments) {
      call.Fail(fmt::format("paras needs {} values ({}), but has {}", kind.arguments, kind.usage,
                            arguments.size()));
    }
    return kind.make(call);
  }
  if (name == "dx_groovy") {
    Throw(ErrorKind::kBadJob,
          "dx_groovy runs JVM code, which Sluice cannot; move its logic into the reader's SQL or the other "
          "transformers");
  }
  const std::optional<std::string_view> nearest = NearestWord(name, names);
  Throw(ErrorKind::kBadJob, "there is no transformer {}; {}", Excerpt(name),
        nearest ? fmt::format("did you mean {}?", *nearest)
                : fmt::format("Sluice has {}", fmt::join(names, ", ")));
}

}  // namespace sluice::convert
