#include "job/arithmetic.h"

#include <charconv>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"

namespace sluice::job {
namespace {

constexpr int64_t kLargest = 1'000'000'000;

class Evaluator {
 public:
  explicit Evaluator(std::string_view text) : rest_(text) {}

  int64_t Whole() {
    const int64_t value = Sum();
    if (!Trim(rest_).empty()) Fail();
    return value;
  }

 private:
  [[noreturn]] static void Fail() {
    Throw(ErrorKind::kBadJob, "an offset takes whole numbers and + - * / ( ); half a day is 12/24");
  }

  static int64_t InRange(int64_t value) {
    if (std::abs(value) > kLargest) Throw(ErrorKind::kBadJob, "the offset is too large");
    return value;
  }

  bool Take(char c) {
    rest_ = Trim(rest_);
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int64_t Sum() {
    for (int64_t sum = Product();;) {
      if (Take('+')) {
        sum = InRange(sum + Product());
      } else if (Take('-')) {
        sum = InRange(sum - Product());
      } else {
        return sum;
      }
    }
  }

  int64_t Product() {
    for (int64_t product = Factor();;) {
      if (Take('*')) {
        product = InRange(product * Factor());
      } else if (Take('/')) {
        const int64_t divisor = Factor();
        if (divisor == 0) Throw(ErrorKind::kBadJob, "division by zero");
        product /= divisor;
      } else {
        return product;
      }
    }
  }

  int64_t Factor() {
    if (Take('-')) return -Factor();
    if (Take('+')) return Factor();
    if (Take('(')) {
      const int64_t value = Sum();
      if (!Take(')')) Fail();
      return value;
    }
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) Fail();
    rest_ = {end, rest_.end()};
    return InRange(value);
  }

  std::string_view rest_;
};

}  // namespace

int64_t EvaluateArithmetic(std::string_view text) { return Evaluator(text).Whole(); }

}  // namespace sluice::job
