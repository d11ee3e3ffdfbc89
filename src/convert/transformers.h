#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "convert/transform.h"

// The transformers behind MakeTransformer.
namespace sluice::convert {

// One use of a transformer in a job. It has the right number of arguments.
struct TransformerCall {
  // Both throw kBadJob.
  [[noreturn]] void Fail(std::string_view problem) const;
  void CheckColumn(const arrow::Schema& schema) const;

  std::string name;
  int column = 0;
  std::vector<std::string> arguments;
  Conventions conventions;
};

std::unique_ptr<Transformer> MakeSubstr(const TransformerCall& call);
std::unique_ptr<Transformer> MakePad(const TransformerCall& call);
std::unique_ptr<Transformer> MakeReplace(const TransformerCall& call);
std::unique_ptr<Transformer> MakeDigest(const TransformerCall& call);
std::unique_ptr<Transformer> MakeFilter(const TransformerCall& call);

}  // namespace sluice::convert
