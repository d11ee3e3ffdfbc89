#include <arrow/io/interfaces.h>

#include <mutex>
#include <orc/OrcFile.hh>

#include "base/arrow_status.h"
#include "base/text.h"
#include "formats/orc/read_columns.h"
#include "formats/table/table_file.h"

namespace sluice::formats::orc {
namespace {

constexpr int kMaxDepth = 100;

// A damaged length must not cost the host its memory.
class LimitedPool final : public ::orc::MemoryPool {
 public:
  char* malloc(uint64_t size) override {
    if (size > 512 << 20)
      Throw(ErrorKind::kFatal, "a length is damaged, or a few rows pass the limit of 512 MiB");
    return ::orc::getDefaultPool()->malloc(size);
  }
  void free(char* block) override { ::orc::getDefaultPool()->free(block); }
};

class Input final : public ::orc::InputStream {
 public:
  explicit Input(FileInput in) : in_(std::move(in)), size_(Unwrap(in_->GetSize())) {}

  uint64_t getLength() const override { return size_; }
  uint64_t getNaturalReadSize() const override { return read_size_; }
  const std::string& getName() const override { return name_; }
  void read(void* out, uint64_t length, uint64_t offset) override {
    if (offset > size_ || length > size_ - offset ||
        std::cmp_not_equal(
            Unwrap(in_->ReadAt(static_cast<int64_t>(offset), static_cast<int64_t>(length), out)), length)) {
      Throw(ErrorKind::kFatal, "it points past its own end");
    }
  }

  void set_read_size(uint64_t size) { read_size_ = size; }

 private:
  FileInput in_;
  uint64_t size_;
  uint64_t read_size_ = ReadAheadBytes(1);
  std::string name_ = "the file";
};

// liborc parses the calendar but does not show it, so this walks a message that it has serialized.
struct WireField {
  uint64_t number = 0;
  std::string_view bytes;
};

uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; !bytes.empty() && shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= static_cast<uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) break;
  }
  return value;
}

WireField FindField(std::string_view message, uint64_t wanted) {
  while (!message.empty()) {
    const uint64_t tag = TakeVarint(message);
    WireField field{.number = TakeVarint(message)};
    if (tag % 8 == 2) field.bytes = message.substr(0, field.number);
    message.remove_prefix(field.bytes.size());
    if (tag / 8 == wanted) return field;
  }
  return {};
}

bool HasHybridCalendar(const ::orc::Reader& reader) {
  constexpr int kFooterOfTail = 2;
  constexpr int kCalendarOfFooter = 11;
  enum : uint8_t { kUnknown, kJulianGregorian };
  const std::string tail = reader.getSerializedFileTail();
  const uint64_t calendar = FindField(FindField(tail, kFooterOfTail).bytes, kCalendarOfFooter).number;
  return calendar == kJulianGregorian ||
         (calendar == kUnknown && reader.getWriterId() == ::orc::ORC_JAVA_WRITER);
}

void CheckDepth(const ::orc::Type& type, int depth) {
  if (depth > kMaxDepth) Throw(ErrorKind::kFatal, "its types nest more than {} deep", kMaxDepth);
  for (uint64_t i = 0; i < type.getSubtypeCount(); ++i) CheckDepth(*type.getSubtype(i), depth + 1);
}

// ORC has no checksums, but its statistics hold the sums of integers and of the lengths of texts.
uint64_t SumOf(const ::orc::ColumnVectorBatch& batch, const ::orc::Type& type) {
  const auto sum = [&](const auto& values) {
    uint64_t total = 0;
    for (uint64_t row = 0; row < batch.numElements; ++row) {
      if (!batch.hasNulls || batch.notNull[row] != 0) total += values[row];
    }
    return total;
  };
  switch (type.getKind()) {
    case ::orc::SHORT:
      return sum(dynamic_cast<const ::orc::ShortVectorBatch&>(batch).data);
    case ::orc::INT:
      return sum(dynamic_cast<const ::orc::IntVectorBatch&>(batch).data);
    case ::orc::LONG:
      return sum(dynamic_cast<const ::orc::LongVectorBatch&>(batch).data);
    case ::orc::STRING:
      return sum(dynamic_cast<const ::orc::StringVectorBatch&>(batch).length);
    default:
      return 0;
  }
}

// Zero stands for no sum at all.
uint64_t StatedSum(const ::orc::ColumnStatistics* statistics) {
  if (const auto* numbers = dynamic_cast<const ::orc::IntegerColumnStatistics*>(statistics)) {
    return numbers->hasSum() ? numbers->getSum() : 0;
  }
  const auto* texts = dynamic_cast<const ::orc::StringColumnStatistics*>(statistics);
  return texts != nullptr && texts->hasTotalLength() ? texts->getTotalLength() : 0;
}

class OrcScan final : public TableScan {
 public:
  OrcScan(const ::orc::Reader& file, std::mutex& statistics_mutex, ByteRange range,
          const std::vector<int>& fields, Clock clock)
      : file_(file), statistics_mutex_(statistics_mutex), range_(range), clock_(std::move(clock)) {
    ::orc::RowReaderOptions options;
    options.include(std::list<uint64_t>(fields.begin(), fields.end()))
        .range(range.begin, range.end - range.begin)
        .setUseTightNumericVector(true)
        .forcedScaleOnHive11Decimal(::orc::DEFAULT_DECIMAL_SCALE);
    rows_ = file.createRowReader(options);
    CheckZonesAreOurs();
    sums_.resize(fields.size());
    has_timestamps_ = HasTimestamps(rows_->getSelectedType());
  }

  StoredRows Next(int64_t max_rows) override {
    while (left_in_stripe_ == 0) {
      if (next_stripe_ == file_.getNumberOfStripes()) return {};
      StartStripe(*file_.getStripe(next_stripe_++));
    }
    const uint64_t count = std::min<uint64_t>(max_rows, left_in_stripe_);
    if (!batch_ || batch_->capacity != count) batch_ = rows_->createRowBatch(count);
    if (!rows_->next(*batch_) || batch_->numElements != count) {
      Throw(ErrorKind::kFatal, "a stripe has fewer rows than the footer says");
    }
    left_in_stripe_ -= count;

    StoredRows stored{.count = static_cast<int64_t>(count)};
    const auto& columns = dynamic_cast<const ::orc::StructVectorBatch&>(*batch_).fields;
    for (size_t i = 0; i < columns.size(); ++i) {
      stored.columns.push_back(ReadColumn(*rows_->getSelectedType().getSubtype(i), *columns[i], clock_));
      sums_[i] += SumOf(*columns[i], *rows_->getSelectedType().getSubtype(i));
    }
    if (left_in_stripe_ == 0) CheckSums(next_stripe_ - 1);
    return stored;
  }

 private:
  static bool HasTimestamps(const ::orc::Type& type) {
    for (uint64_t i = 0; i < type.getSubtypeCount(); ++i) {
      if (HasTimestamps(*type.getSubtype(i))) return true;
    }
    return type.getKind() == ::orc::TIMESTAMP;
  }

  void CheckSums(uint64_t stripe) {
    // liborc loads the stripes' statistics on first use, without a lock.
    const std::scoped_lock lock(statistics_mutex_);
    if (!file_.hasCorrectStatistics() || stripe >= file_.getNumberOfStripeStatistics()) return;
    const auto statistics = file_.getStripeStatistics(stripe, /*includeRowIndex=*/false);
    for (size_t i = 0; i < sums_.size(); ++i) {
      const ::orc::Type& row = rows_->getSelectedType();
      const auto id = static_cast<uint32_t>(row.getSubtype(i)->getColumnId());
      const uint64_t stated =
          id < statistics->getNumberOfColumns() ? StatedSum(statistics->getColumnStatistics(id)) : 0;
      if (const uint64_t sum = std::exchange(sums_[i], 0); sum != 0 && stated != 0 && sum != stated) {
        Throw(ErrorKind::kFatal, "it is damaged: column {} of stripe {} does not match its statistics",
              Excerpt(row.getFieldName(i)), stripe);
      }
    }
  }

  void StartStripe(const ::orc::StripeInformation& stripe) {
    if (!range_.Contains(static_cast<int64_t>(stripe.getOffset()))) return;
    left_in_stripe_ = stripe.getNumberOfRows();
    if (!has_timestamps_) return;
    const std::string& name = stripe.getWriterTimezone();
    const auto zone = name.empty() ? clock_.conventions.zone() : convert::TimeZone::Find(name);
    if (!zone) Throw(ErrorKind::kFatal, "its writer's time zone, {}, is unknown", Excerpt(name));
    clock_.writer_zone = *zone;
  }

  const ::orc::Reader& file_;
  std::mutex& statistics_mutex_;
  const ByteRange range_;
  Clock clock_;
  std::unique_ptr<::orc::RowReader> rows_;
  std::unique_ptr<::orc::ColumnVectorBatch> batch_;
  std::vector<uint64_t> sums_;  // Of the current stripe so far.
  bool has_timestamps_ = false;
  uint64_t next_stripe_ = 0;
  uint64_t left_in_stripe_ = 0;
};

class OrcFile final : public TableFile {
 public:
  OrcFile(FileInput in, const convert::Conventions& conventions) {
    auto owned = std::make_unique<Input>(std::move(in));
    Input& input = *owned;
    reader_ = ::orc::createReader(std::move(owned), ::orc::ReaderOptions().setMemoryPool(pool_));
    clock_ = {.hybrid_calendar = HasHybridCalendar(*reader_), .conventions = conventions};

    const ::orc::Type& root = reader_->getType();
    if (root.getKind() != ::orc::STRUCT) Throw(ErrorKind::kFatal, "its rows are not structs");
    CheckDepth(root, 0);
    input.set_read_size(ReadAheadBytes(static_cast<int64_t>(root.getMaximumColumnId())));
    for (uint64_t i = 0; i < root.getSubtypeCount(); ++i) {
      fields_.push_back({root.getFieldName(i), TypeOf(*root.getSubtype(i))});
    }
    if (fields_.size() == 6 && fields_[0].name == "operation" && fields_[1].name == "originalTransaction") {
      Throw(ErrorKind::kBadJob,
            "it belongs to a transactional (ACID) table, whose changes only Hive can merge. Copy the table "
            "into one that is not transactional, and read that");
    }
    CheckStripes();
  }

  const std::vector<StoredField>& fields() const override { return fields_; }
  bool has_rows() const override { return reader_->getNumberOfRows() > 0; }

  int64_t Boundary(int64_t offset) override {
    for (uint64_t i = 0; i < reader_->getNumberOfStripes(); ++i) {
      const auto stripe = reader_->getStripe(i);
      if (std::cmp_greater_equal(stripe->getOffset() + stripe->getLength() / 2, offset))
        return i == 0 ? 0 : static_cast<int64_t>(stripe->getOffset());
    }
    return static_cast<int64_t>(reader_->getFileLength());
  }

  std::unique_ptr<TableScan> Scan(ByteRange range, const std::vector<int>& fields) override {
    return std::make_unique<OrcScan>(*reader_, statistics_mutex_, range, fields, clock_);
  }

 private:
  // A damaged footer could otherwise hide a stripe, or give one to two ranges.
  void CheckStripes() const {
    uint64_t rows = 0;
    uint64_t end = 0;
    const uint64_t size = reader_->getFileLength();
    for (uint64_t i = 0; i < reader_->getNumberOfStripes(); ++i) {
      const auto stripe = reader_->getStripe(i);
      if (stripe->getOffset() < end || stripe->getOffset() > size || stripe->getLength() > size) {
        Throw(ErrorKind::kFatal, "its stripes overlap, or lie outside it");
      }
      end = stripe->getOffset() + stripe->getLength();
      rows += stripe->getNumberOfRows();
    }
    if (rows != reader_->getNumberOfRows()) Throw(ErrorKind::kFatal, "its stripes do not add up to its rows");
  }

  LimitedPool pool_;
  std::mutex statistics_mutex_;
  std::unique_ptr<::orc::Reader> reader_;
  Clock clock_;
  std::vector<StoredField> fields_;
};

}  // namespace
}  // namespace sluice::formats::orc

namespace sluice::formats {

std::unique_ptr<TableFile> OpenOrc(FileInput in, const convert::Conventions& conventions) {
  return std::make_unique<orc::OrcFile>(std::move(in), conventions);
}

}  // namespace sluice::formats
