// Conversions to float32 and float64: the nearest value, unless the magnitude is out of range.
#include <fast_float/fast_float.h>

#include <type_traits>

#include "convert/conversion.h"
#include "convert/number_text.h"

namespace sluice::convert {
namespace {

template <typename Float>
Column FromText(Conversion& conversion, const Column& text) {
  const TextValues values(*text);
  return conversion.Map<Float>(text, conversion.target.type, [=](int64_t row, Float& out) {
    const std::string_view value = values[row];
    if (value.empty()) return Verdict::kEmptyNumber;
    constexpr auto kFormat = fast_float::chars_format::general | fast_float::chars_format::allow_leading_plus;
    const auto [end, error] = fast_float::from_chars(value.begin(), value.end(), out, kFormat);
    // It would take "nan(anything)".
    if (end != value.end() || value.back() == ')') return Verdict::kNotANumber;
    return error == std::errc() ? Verdict::kOk : Verdict::kOutOfRange;
  });
}

template <typename Float>
Column FromIntegers(Conversion& conversion, const Column& in) {
  const auto* values = in->GetValues<int64_t>(1);
  return conversion.Map<Float>(in, conversion.target.type, [=](int64_t row, Float& out) {
    out = static_cast<Float>(values[row]);
    return Verdict::kOk;
  });
}

// With at most 15 digits both operands are exact, so one division rounds correctly.
bool DividesExactly(const arrow::DataType& type) {
  if (type.id() != arrow::Type::DECIMAL128) return false;
  const auto& decimal = static_cast<const arrow::DecimalType&>(type);
  return decimal.precision() <= 15 && decimal.scale() >= 0 && decimal.scale() <= 22;
}

Column DivideDecimals(Conversion& conversion, const Column& in) {
  const auto* values = in->GetValues<Int128>(1);
  const auto unit =
      static_cast<double>(kPowersOfTen[static_cast<const arrow::DecimalType&>(*in->type).scale()]);
  return conversion.Map<double>(in, arrow::float64(), [=](int64_t row, double& out) {
    out = static_cast<double>(static_cast<int64_t>(values[row])) / unit;
    return Verdict::kOk;
  });
}

template <typename Float>
Column Convert(Conversion& conversion, const Column& in) {
  const arrow::Type::type from = in->type->id();
  if (from == conversion.target.type->id()) return in;
  if (from == arrow::Type::BOOL || arrow::is_signed_integer(from)) {
    return FromIntegers<Float>(conversion, WidenToInt64(conversion, in));
  }
  if (std::is_same_v<Float, double> && DividesExactly(*in->type)) return DivideDecimals(conversion, in);
  // Through text, the float 0.1 becomes the double 0.1 and not 0.10000000149011612.
  return FromText<Float>(conversion, ToText(conversion, in));
}

}  // namespace

Column ToFloat(Conversion& conversion, const Column& in) {
  return conversion.target.type->id() == arrow::Type::FLOAT ? Convert<float>(conversion, in)
                                                            : Convert<double>(conversion, in);
}

}  // namespace sluice::convert
