// An RCFile: row groups, each the lengths of its cells and then the cells, column by column.
#include <arrow/type.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/text.h"
#include "convert/number_text.h"
#include "formats/hadoop/container.h"
#include "formats/table/stored_values.h"

namespace sluice::formats::hadoop {
namespace {

// One column of one row group.
class Cells {
 public:
  Cells() = default;
  Cells(std::string_view lengths, std::string_view values) : lengths_(lengths), values_(values) {}

  // A negative length says how often the one before it repeats.
  std::string_view Next() {
    if (repeats_ == 0) {
      const int64_t length = lengths_.TakeVarint();
      repeats_ = length < 0 ? ~length : 1;
      if (length >= 0) length_ = length;
    }
    --repeats_;
    return values_.Take(length_);
  }
  bool at_end() const { return repeats_ == 0 && lengths_.rest().empty() && values_.rest().empty(); }

 private:
  Bytes lengths_;
  Bytes values_;
  int64_t length_ = -1;
  int64_t repeats_ = 0;
};

// Small numbers in Hive's binary form are control characters or lone UTF-8 continuation bytes.
bool LooksBinary(Cells cells, int64_t rows) {
  int64_t binary_lead = 0;
  for (int64_t row = 0; row < std::min<int64_t>(rows, 100); ++row) {
    const std::string_view cell = cells.Next();
    if (!cell.empty())
      binary_lead += static_cast<uint8_t>(cell[0]) < ' ' && cell[0] != '\t' && cell.size() < 9 ? 1
                     : (cell[0] & 0xC0) == 0x80                                                ? 1
                                                                                               : 0;
  }
  return binary_lead * 5 > std::min<int64_t>(rows, 100);
}

convert::Int128 TakeDecimal(Bytes& cell, int wanted_scale) {
  const int64_t scale = cell.TakeVarint();
  const std::string_view digits = cell.TakeText();
  if (digits.empty() || digits.size() > 16 || scale < wanted_scale - 38 || scale > wanted_scale)
    FailDamaged();
  convert::Int128 value = digits[0] < 0 ? -1 : 0;
  for (const uint8_t byte : digits) value = value << 8 | byte;
  if (__builtin_mul_overflow(value, convert::kPowersOfTen[wanted_scale - scale], &value)) FailDamaged();
  return value;
}

// As LazyBinaryColumnarSerDe writes it.
void AppendBinary(std::string_view text, ColumnBuilder& out) {
  if (text.empty()) return out.AppendNull();
  Bytes cell(text);
  switch (out.type()->id()) {
    case arrow::Type::BOOL:
      out.Append(cell.TakeBigEndian(1) != 0);
      break;
    case arrow::Type::INT8:
      out.Append(static_cast<int8_t>(cell.TakeBigEndian(1)));
      break;
    case arrow::Type::INT16:
      out.Append(static_cast<int16_t>(cell.TakeBigEndian(2)));
      break;
    case arrow::Type::INT32:
      out.Append(static_cast<int32_t>(cell.TakeVarint()));
      break;
    case arrow::Type::INT64:
      out.Append(cell.TakeVarint());
      break;
    case arrow::Type::FLOAT:
      out.Append(std::bit_cast<float>(static_cast<int32_t>(cell.TakeBigEndian(4))));
      break;
    case arrow::Type::DOUBLE:
      out.Append(std::bit_cast<double>(cell.TakeBigEndian(8)));
      break;
    case arrow::Type::DATE32:
      out.Append(static_cast<int32_t>(ProlepticDay(static_cast<int32_t>(cell.TakeVarint()))));
      break;
    case arrow::Type::DECIMAL128:
      out.Append(TakeDecimal(cell, static_cast<const arrow::DecimalType&>(*out.type()).scale()));
      break;
    default:
      return out.AppendBytes(text == "\xBF" && out.type()->id() == arrow::Type::STRING ? "" : text);
  }
  if (!cell.rest().empty())
    Throw(ErrorKind::kFatal, "a value is not of its column's type, {}", out.type()->ToString());
}

class RcScan final : public TableScan {
 public:
  RcScan(Records records, const ReadFormat& format, const std::vector<StoredField>& all,
         std::vector<int> fields)
      : records_(std::move(records)),
        format_(format),
        all_(all),
        fields_(std::move(fields)),
        text_(format.layout),
        buffers_(fields_.size()),
        cells_(fields_.size()) {}

  StoredRows Next(int64_t max_rows) override {
    while (left_in_group_ == 0) {
      if (!std::ranges::all_of(cells_, &Cells::at_end)) FailDamaged();
      if (!records_.Next()) return {};
      ReadGroup();
    }
    StoredRows rows{.count = std::min(max_rows, left_in_group_)};
    left_in_group_ -= rows.count;
    for (int i = 0; i < std::ssize(fields_); ++i) {
      ColumnBuilder column(all_[fields_[i]].type, rows.count);
      for (int64_t row = 0; row < rows.count; ++row) {
        is_binary() ? AppendBinary(cells_[i].Next(), column)
                    : text_.Append(cells_[i].Next(), i, column, rows.rejects);
      }
      rows.columns.push_back(CheckValues(column.Finish()));
    }
    return rows;
  }

 private:
  bool is_binary() const { return !format_.binary_rc_types.empty(); }

  void ReadGroup() {
    int64_t unread = records_.TakeInt();
    const int64_t key_size = records_.TakeInt();
    Bytes key(records_.Unpack(records_.TakeInt(), key_));
    if (key_.size() != key_size) FailDamaged();
    unread -= key_size;
    left_in_group_ = key.TakeVarint();
    if (left_in_group_ < 0) FailDamaged();
    for (int field = 0, i = 0; field < std::ssize(all_); ++field) {
      const int64_t packed = key.TakeVarint();
      const int64_t unpacked = key.TakeVarint();
      const std::string_view lengths = key.TakeText();
      if (i == std::ssize(fields_) || fields_[i] != field) {
        records_.Skip(packed);
      } else {
        cells_[i] = Cells(lengths, records_.Unpack(packed, buffers_[i]));
        if (buffers_[i].size() != unpacked) FailDamaged();
        CheckIsText(cells_[i++], field);
      }
      unread -= packed;
    }
    if (unread != 0 || !key.rest().empty()) FailDamaged();
    is_first_group_ = false;
  }

  // The file does not say which SerDe wrote it.
  void CheckIsText(const Cells& cells, int field) const {
    if (is_first_group_ && !is_binary() && format_.layout.charset.is_utf8() &&
        LooksBinary(cells, left_in_group_)) {
      Throw(ErrorKind::kFatal,
            "column {} is not text. If LazyBinaryColumnarSerDe wrote the file, which is Hive's default, only "
            "the "
            "table knows its types: use hivereader",
            field);
    }
  }

  Records records_;
  const ReadFormat& format_;
  const std::vector<StoredField>& all_;
  const std::vector<int> fields_;
  TextCells text_;
  ByteBuffer key_;
  std::vector<ByteBuffer> buffers_;
  std::vector<Cells> cells_;
  int64_t left_in_group_ = 0;
  bool is_first_group_ = true;
};

class RcFile final : public TableFile {
 public:
  RcFile(FileInput in, const ReadFormat& format)
      : in_(std::move(in)), format_(format), header_(ReadHeader(in_)) {
    const auto count = header_.metadata.find("hive.io.rcfile.column.number");
    const int64_t width = count == header_.metadata.end() ? 0 : ParseInteger(count->second).value_or(0);
    if (width < 1 || width > TextLayout::kMaxFields) FailDamaged();
    fields_.resize(width, {.type = arrow::utf8()});
    for (size_t i = 0; i < std::min(fields_.size(), format.binary_rc_types.size()); ++i) {
      // Hive 2 stores an instant and Hive 3 a wall-clock time, and nothing says which.
      const auto& type = format.binary_rc_types[i];
      fields_[i].type = type && type->id() != arrow::Type::TIMESTAMP ? type : nullptr;
    }
  }

  const std::vector<StoredField>& fields() const override { return fields_; }
  bool has_rows() const override { return header_.size < header_.file_size; }
  int64_t Boundary(int64_t offset) override { return FindSync(in_, header_, offset); }

  std::unique_ptr<TableScan> Scan(ByteRange range, const std::vector<int>& fields) override {
    return std::make_unique<RcScan>(Records(in_, header_, range, format_.layout.max_record_bytes), format_,
                                    fields_, fields);
  }

 private:
  const FileInput in_;
  const ReadFormat& format_;
  const Header header_;
  std::vector<StoredField> fields_;
};

}  // namespace
}  // namespace sluice::formats::hadoop

namespace sluice::formats {

std::unique_ptr<TableFile> OpenRcFile(FileInput in, const ReadFormat& format) {
  return std::make_unique<hadoop::RcFile>(std::move(in), format);
}

}  // namespace sluice::formats
