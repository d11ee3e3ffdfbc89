#include "formats/orc/page.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "formats/bytes.h"
#include "formats/orc/run_length.h"
#include "formats/orc/stream.h"

namespace sluice::formats::orc {
namespace {

constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int64_t kEpochSeconds = 1'420'070'400;  // ORC counts from 2015.

template <typename T, typename ToInteger>
std::shared_ptr<arrow::Buffer> IntegerStream(BlockCodec codec, std::span<const T> values, Sign sign,
                                             ToInteger to_integer) {
  ByteBuffer runs;
  runs.Reserve((values.size() + 1024) * sizeof(int64_t));
  std::array<int64_t, 2048> integers;
  for (size_t at = 0; at < values.size(); at += integers.size()) {
    const auto some = values.subspan(at, std::min(integers.size(), values.size() - at));
    std::ranges::transform(some, integers.begin(), to_integer);
    EncodeIntegers(std::span(integers).first(some.size()), sign, runs);
  }
  return Compress(codec, runs.view());
}

void EncodeByteStrings(BlockCodec codec, std::span<const std::string_view> values, Page& page) {
  StreamWriter data(codec, static_cast<int64_t>(page.statistics.sum));
  // Values nearly always lie end to end in their batch.
  std::string_view run;
  for (const std::string_view value : values) {
    if (value.data() == run.data() + run.size()) {
      run = {run.data(), run.size() + value.size()};
    } else {
      data.Write(run);
      run = value;
    }
  }
  data.Write(run);
  page.data = data.Finish();
  page.secondary = IntegerStream(codec, values, Sign::kUnsigned, [](std::string_view v) { return v.size(); });
}

void EncodeDecimals(BlockCodec codec, const Values& values, Page& page) {
  ByteBuffer bytes;
  char* const start = bytes.Reserve(values.size() * kMaxVarintBytes);
  char* end = start;
  for (const Int128 value : values.as<Int128>()) {
    const auto narrow = static_cast<int64_t>(value);
    end = narrow == value ? PutVarint(end, ZigZag(narrow)) : PutVarint(end, ZigZag(value));
  }
  page.data = Compress(codec, {start, end});

  const int scale = static_cast<const arrow::DecimalType&>(values.type()).scale();
  EncodeRepeatedInteger(scale, values.size(), Sign::kSigned, bytes);
  page.secondary = Compress(codec, bytes.view());
}

int64_t FractionOf(int64_t micros) {
  const int64_t rest = micros % kMicrosPerSecond;
  return rest < 0 ? rest + kMicrosPerSecond : rest;
}

int64_t StoredSeconds(int64_t micros) {
  // Division rounds towards zero, which is what ORC wants unless the fraction is under a millisecond.
  const int64_t fraction = FractionOf(micros);
  return micros / kMicrosPerSecond - (micros < 0 && fraction > 0 && fraction < 1000) - kEpochSeconds;
}

// The digits without their trailing zeros, then in three bits one less than the number of those zeros.
int64_t StoredNanos(int64_t micros) {
  const int64_t fraction = FractionOf(micros);
  if (fraction == 0) return 0;
  return fraction % 1000 == 0 ? fraction / 1000 << 3 | 5 : fraction << 3 | 2;
}

}  // namespace

void EncodePage(BlockCodec codec, const PageInput& input, Page& page) {
  const Values& values = input.values;
  if (input.ids != nullptr) {
    page.data = IntegerStream(codec, std::span(*input.ids), Sign::kUnsigned, std::identity());
    return;
  }
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      page.data = PackBooleans(values);
      break;
    case arrow::Type::INT8: {
      ByteBuffer runs;
      EncodeBytes(values.as<uint8_t>(), runs);
      page.data = Compress(codec, runs.view());
      break;
    }
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
      page.data = Compress(codec, values.bytes().view());
      break;
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      EncodeByteStrings(codec, values.as<std::string_view>(), page);
      break;
    case arrow::Type::DECIMAL128:
      EncodeDecimals(codec, values, page);
      break;
    case arrow::Type::TIMESTAMP:
      page.data = IntegerStream(codec, values.as<int64_t>(), Sign::kSigned,
                                [](int64_t v) { return StoredSeconds(v); });
      page.secondary = IntegerStream(codec, values.as<int64_t>(), Sign::kUnsigned,
                                     [](int64_t v) { return StoredNanos(v); });
      break;
    default:
      values.VisitIntegers(
          [&](auto integers) { page.data = IntegerStream(codec, integers, Sign::kSigned, std::identity()); });
  }
}

}  // namespace sluice::formats::orc
