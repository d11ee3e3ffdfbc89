#include "convert/conversion.h"

#include <arrow/util/bitmap_ops.h>

#include <cstring>
#include <limits>

#include "base/arrow_status.h"
#include "base/text.h"
#include "convert/charset.h"
#include "convert/time_zone.h"

namespace sluice::convert {
namespace {

std::string NotADate(const std::string& value, std::string_view text, const TargetColumn& target,
                     std::string_view type) {
  if (!target.date_pattern.empty()) {
    return fmt::format("{} is not a date of the format {}", value, Excerpt(target.date_pattern));
  }
  if (IsAmbiguousDate(text)) {
    return fmt::format(
        "{} does not show which part is the day and which the month; give the column a `format` such as "
        "dd/MM/yyyy or MM/dd/yyyy (or set common.column.extraFormats)",
        value);
  }
  return fmt::format("{} is not a date or time, as {} needs", value, type);
}

}  // namespace

void Conversion::Refuse(int64_t row, Verdict verdict) {
  if (verdict != Verdict::kNullNotAllowed) refused_.push_back(row);
  if (verdict == Verdict::kEmptyNumber && target.empty_as_null) {
    if (target.nullable) {
      ++findings_.nulls.empty_numbers;
      return;
    }
    verdict = Verdict::kNullNotAllowed;
  }
  findings_.rejects.push_back(Explain(row, verdict));
}

std::string Conversion::Show(int64_t row) const {
  if (arrow::is_binary_like(source_->type->id())) return std::string(TextValues(*source_)[row]);
  const TargetColumn plain;
  const DateFormats iso({}, "");
  Findings ignored;
  const Column value = source_->Slice(row, 1);
  Conversion to_text(plain, 0, conventions, iso, value, ignored);
  return std::string(TextValues(*ToText(to_text, value))[0]);
}

Reject Conversion::Explain(int64_t row, Verdict verdict) const {
  const std::string type =
      target.type_name.empty() ? (target.type ? target.type : source_->type)->ToString() : target.type_name;
  const auto reject = [&](RejectCode code, std::string reason) {
    return Reject{row, index_, code, std::move(reason)};
  };
  if (source_->IsNull(row)) {
    return reject(RejectCode::kNullNotAllowed, fmt::format("NULL is not allowed in this {} column", type));
  }
  const std::string text = Show(row);
  const std::string value = Excerpt(text);
  using enum RejectCode;
  switch (verdict) {
    case Verdict::kEmptyNumber:
    case Verdict::kNotANumber:
      return reject(kNotANumber, fmt::format("{} is not a number, as {} needs", value, type));
    case Verdict::kNotADate:
      return reject(kNotADate, NotADate(value, text, target, type));
    case Verdict::kNotABoolean:
      return reject(kNotABoolean, fmt::format("{} is neither true nor false, as {} needs", value, type));
    case Verdict::kNotFinite:
      return reject(kOutOfRange, fmt::format("{} is not a finite number, as {} needs", value, type));
    case Verdict::kOutOfRange:
      return reject(kOutOfRange, fmt::format("{} is out of range for {}", value, type));
    case Verdict::kNeedsRounding:
      return reject(kLosesPrecision, fmt::format("{} would lose digits in {}", value, type));
    case Verdict::kLosesDate:
      return reject(kLosesPrecision, fmt::format("{} would lose its date in {}", value, type));
    case Verdict::kSkippedByClockChange:
      return reject(kNotADate,
                    fmt::format("{} is skipped by a clock change in {}, so it is no instant for {}", value,
                                conventions.zone().name(), type));
    case Verdict::kTooManyCharacters:
      return reject(kTooLong, fmt::format("{} is longer than the {} characters that {} holds", value,
                                          *target.max_characters, type));
    case Verdict::kTooManyBytes:
      return reject(kTooLong, fmt::format("{} is longer than the {} bytes that {} holds", value,
                                          *target.max_bytes, type));
    case Verdict::kUndecodable:
      return reject(kBadEncoding,
                    fmt::format("{} is not {} text, as {} needs", value, conventions.charset().name(), type));
    case Verdict::kUnencodable:
      return reject(kBadEncoding, fmt::format("{} has a character that {} lacks, so it cannot become {}",
                                              value, conventions.charset().name(), type));
    case Verdict::kNullNotAllowed:
      return reject(kNullNotAllowed,
                    fmt::format("{} means NULL, which this {} column does not allow", value, type));
    case Verdict::kNoConversion:
    case Verdict::kOk:
      break;
  }
  return reject(kRefusedByTarget, fmt::format("{} is of type {}, which cannot become {}", value,
                                              source_->type->ToString(), type));
}

// The validity of `in` less the refused rows, starting at bit `offset`.
std::shared_ptr<arrow::Buffer> Conversion::TakeValidity(const arrow::ArrayData& in, int64_t offset) {
  if (refused_.empty() && !in.MayHaveNulls()) return nullptr;
  if (refused_.empty() && in.offset == offset) return in.buffers[0];
  std::shared_ptr<arrow::Buffer> bits = Unwrap(arrow::AllocateBitmap(offset + in.length));
  std::memset(bits->mutable_data(), 0xFF, bits->size());
  if (in.MayHaveNulls()) {
    arrow::internal::CopyBitmap(in.buffers[0]->data(), in.offset, in.length, bits->mutable_data(), offset);
  }
  for (const int64_t row : refused_) arrow::bit_util::ClearBit(bits->mutable_data(), offset + row);
  refused_.clear();
  return bits;
}

Column Conversion::Finish(const arrow::ArrayData& in, std::shared_ptr<arrow::DataType> type,
                          arrow::BufferVector buffers) {
  if (arrow::is_binary_like(type->id()) && buffers[1]->size() > std::numeric_limits<int32_t>::max()) {
    Throw(ErrorKind::kFatal, "one batch of column {} becomes {} bytes; the limit is 2 GiB", target.name,
          buffers[1]->size());
  }
  const int64_t null_count = in.GetNullCount() + std::ssize(refused_);
  buffers.insert(buffers.begin(), TakeValidity(in, 0));
  return arrow::ArrayData::Make(std::move(type), in.length, std::move(buffers), null_count);
}

Column Conversion::Finish(const Column& in) {
  if (refused_.empty()) return in;
  Column out = in->Copy();
  out->null_count = in->GetNullCount() + std::ssize(refused_);
  out->buffers[0] = TakeValidity(*in, in->offset);
  return out;
}

Column Retype(const Column& in, std::shared_ptr<arrow::DataType> type) {
  if (in->type->Equals(*type)) return in;
  Column out = in->Copy();
  out->type = std::move(type);
  return out;
}

bool IsTemporal(const arrow::DataType& type) {
  return type.id() == arrow::Type::DATE32 || type.id() == arrow::Type::TIMESTAMP ||
         type.id() == arrow::Type::DURATION;
}

TimeZone Conversion::ZoneOf(const arrow::DataType& source, const Conventions& conventions) {
  if (!IsInstant(source)) return conventions.zone();
  const std::string& name = static_cast<const arrow::TimestampType&>(source).timezone();
  return name == "UTC" ? conventions.zone() : TimeZone::Find(name).value_or(conventions.zone());
}

bool IsInstant(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP &&
         !static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

}  // namespace sluice::convert
