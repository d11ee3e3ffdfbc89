#include "connectors/stream/generated_column.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <string>

#include "base/arrow_status.h"
#include "base/column_builder.h"
#include "base/text.h"
#include "convert/convert.h"

namespace sluice::stream {
namespace {

using job::Option;

constexpr int64_t kMaxRandomLength = 64 << 20;
constexpr int64_t kMicrosPerMilli = 1000;

const Option kType{.name = "type",
                   .default_value = "string",
                   .choices = {"string", "long", "double", "bool", "date", "bytes"},
                   .help = "The column's type."};
const Option kValue{.name = "value", .help = "The value of every row."};
const Option kRandom{.name = "random",
                     .help =
                         "`min,max` of random values: the length of strings and bytes, the range of "
                         "numbers and dates, or the weights of false and true."};
const Option kDateFormat{.name = "dateFormat",
                         .default_value = "yyyy-MM-dd HH:mm:ss",
                         .aliases = {"format"},
                         .help = "The Java pattern of a date in `value` or `random`."};

// SplitMix64: a few instructions a value, where <random> would bound the benchmarks that use this source.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Bits() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }
  double Fraction() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }
  int64_t Between(int64_t low, int64_t high) {
    const auto count = static_cast<unsigned __int128>(static_cast<__int128>(high) - low + 1);
    return static_cast<int64_t>(low + static_cast<__int128>((Bits() * count) >> 64));
  }

 private:
  uint64_t state_;
};

void AppendAlphanumeric(int64_t length, Random& random, ColumnBuilder& column) {
  constexpr std::string_view kAlphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  char* out = column.bytes().Reserve(length + 8);
  for (int64_t done = 0; done < length; done += 8) {
    const uint64_t bits = random.Bits();
    for (int i = 0; i < 8; ++i)
      out[done + i] = kAlphabet[(((bits >> (8 * i)) & 0xFF) * kAlphabet.size()) >> 8];
  }
  column.bytes().Advance(length);
  column.EndValue();
}

std::shared_ptr<arrow::DataType> TypeNamed(std::string_view name) {
  if (name == "long") return arrow::int64();
  if (name == "double") return arrow::float64();
  if (name == "bool") return arrow::boolean();
  if (name == "date") return arrow::timestamp(arrow::TimeUnit::MICRO);
  return name == "bytes" ? arrow::binary() : arrow::utf8();
}

// DataX's `double` is decimal text and its `long` has any size, so a constant keeps all its digits.
std::shared_ptr<arrow::DataType> TypeOfConstant(std::string_view name, std::string_view text) {
  const bool is_plain_number =
      !text.empty() && text.find_first_not_of("+-.0123456789") == std::string_view::npos;
  const bool needs_decimal = name == "double" || (name == "long" && !ParseInteger(text));
  const auto digits = static_cast<int>(std::ranges::count_if(text, [](char c) { return c >= '0'; }));
  if (!is_plain_number || !needs_decimal || digits == 0 || digits > arrow::Decimal128Type::kMaxPrecision) {
    return TypeNamed(name);
  }
  const bool has_fraction = name == "double" && text.contains('.');
  const int scale = has_fraction ? static_cast<int>(text.size() - text.rfind('.') - 1) : 0;
  return arrow::decimal128(digits, std::min(scale, digits));
}

// One value of `option`, as an array of one row.
std::shared_ptr<arrow::Array> Parse(std::string_view text, const std::shared_ptr<arrow::DataType>& type,
                                    const job::Options& options, const Option& option,
                                    const convert::Conventions& conventions) {
  ColumnBuilder builder(arrow::utf8());
  builder.AppendBytes(text);
  convert::TargetColumn target{.name = std::string(option.name),
                               .type = type,
                               .type_name = options.String(kType),
                               .exact_scale = true};
  if (type->id() == arrow::Type::TIMESTAMP && options.Has(kDateFormat)) {
    target.date_pattern = options.String(kDateFormat);
  }
  convert::Findings findings;
  auto value =
      convert::ColumnConverter(std::move(target), 0, conventions).Convert(builder.Finish(), findings);
  if (!findings.rejects.empty()) options.Fail(option, findings.rejects.front().reason);
  return value;
}

}  // namespace

job::OptionList GeneratedColumn::DeclaredOptions() { return {&kType, &kValue, &kRandom, &kDateFormat}; }

GeneratedColumn::GeneratedColumn(const job::Options& options, const convert::Conventions& conventions) {
  const std::string value = options.String(kValue);
  const bool has_range = !Trim(options.String(kRandom)).empty();
  if (has_range && Trim(value).empty()) {
    type_ = TypeNamed(options.String(kType));
    ReadRange(options, conventions);
    return;
  }
  if (!options.Has(kValue)) options.Fail(kValue, "a column needs `value` or `random`");
  if (has_range) options.Warn(kRandom, "ignored, because the column has a `value`");
  type_ = TypeOfConstant(options.String(kType), value);
  constant_ = Parse(value, type_, options, kValue, conventions);
}

void GeneratedColumn::ReadRange(const job::Options& options, const convert::Conventions& conventions) {
  const std::string range = options.String(kRandom);
  const auto bounds = SplitAt(range, ',');
  if (bounds.size() != 2) options.Fail(kRandom, "expected \"min,max\"");
  const bool is_date = type_->id() == arrow::Type::TIMESTAMP;
  const auto parse = [&](std::string_view text) {
    const auto bound = Parse(Trim(text), is_date ? type_ : arrow::int64(), options, kRandom, conventions);
    return bound->data()->GetValues<int64_t>(1)[0];
  };
  low_ = parse(bounds[0]);
  high_ = parse(bounds[1]);

  const bool is_bool = type_->id() == arrow::Type::BOOL;
  const bool is_text = arrow::is_base_binary_like(type_->id());
  if (!is_bool && low_ > high_) options.Fail(kRandom, "min is greater than max");
  if ((is_bool || is_text) && std::min(low_, high_) < 0) options.Fail(kRandom, "cannot be negative");
  if (is_text && high_ > kMaxRandomLength) {
    options.Fail(kRandom, fmt::format("a length can be at most {}", kMaxRandomLength));
  }
}

int64_t GeneratedColumn::max_value_bytes() const {
  if (!arrow::is_base_binary_like(type_->id())) return sizeof(int64_t);
  return sizeof(int32_t) + (constant_ ? constant_->data()->GetValues<int32_t>(1)[1] : high_);
}

std::shared_ptr<arrow::Array> GeneratedColumn::Generate(int64_t rows, uint64_t seed) const {
  if (constant_) return Unwrap(arrow::MakeArrayFromScalar(*Unwrap(constant_->GetScalar(0)), rows));

  Random random(seed);
  ColumnBuilder column(type_, rows);
  const auto low = static_cast<double>(low_);
  const auto high = static_cast<double>(high_);
  const auto fill = [&](auto next) {
    for (int64_t row = 0; row < rows; ++row) column.Append(next());
  };
  switch (type_->id()) {
    case arrow::Type::INT64:
      fill([&] { return random.Between(low_, high_); });
      break;
    case arrow::Type::DOUBLE:
      fill([&] { return low + random.Fraction() * (high - low); });
      break;
    case arrow::Type::BOOL:
      fill([&, share = low_ == high_ ? 0.5 : high / (low + high)] { return random.Fraction() < share; });
      break;
    case arrow::Type::TIMESTAMP:
      fill([&] { return random.Between(low_ / kMicrosPerMilli, high_ / kMicrosPerMilli) * kMicrosPerMilli; });
      break;
    default:
      for (int64_t row = 0; row < rows; ++row)
        AppendAlphanumeric(random.Between(low_, high_), random, column);
  }
  return column.Finish();
}

}  // namespace sluice::stream
