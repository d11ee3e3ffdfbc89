#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "contract/sink.h"

namespace sluice {

// The rejects that Writer::Encode would find in the rows. Thread-safe.
using RowJudge = std::function<std::vector<Reject>(const std::shared_ptr<arrow::RecordBatch>& rows)>;

// A sink that can judge rows after Resolve alone, and so without touching the target: for `check --scan`.
class JudgingSink : public Sink {
 public:
  // Thread-safe. May be empty, if only the load itself can tell.
  virtual RowJudge Judge(int part) = 0;
};

inline RowJudge JudgeOf(Sink& sink, int part) {
  auto* judging = dynamic_cast<JudgingSink*>(&sink);
  return judging != nullptr ? judging->Judge(part) : nullptr;
}

}  // namespace sluice
