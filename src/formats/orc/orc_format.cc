#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <array>
#include <limits>

#include "base/arrow_status.h"
#include "formats/codec_names.h"
#include "formats/columnar/columnar_encoder.h"
#include "formats/orc/message.h"
#include "formats/orc/metadata.h"
#include "formats/orc/page.h"
#include "formats/orc/stream.h"
#include "formats/orc/stripe.h"

namespace sluice::formats {
namespace orc {
namespace {

constexpr std::string_view kMagic = "ORC";

// Field numbers, by message.
namespace footer {
enum { kHeaderLength = 1, kContentLength, kStripes, kTypes, kRows = 6, kStatistics, kStride, kCalendar = 11 };
}
namespace stripe {
enum { kOffset = 1, kIndexLength, kDataLength, kFooterLength, kRows };
}
namespace metadata {
enum { kStripeStatistics = 1, kColumnStatistics = 1 };
}
namespace postscript {
enum { kFooterLength = 1, kCodec, kBlockSize, kVersion, kMetadataLength, kWriterVersion, kMagic = 8000 };
}

constexpr int kProlepticGregorian = 2;

// "A future writer", which has none of the known bugs. Hive 2.0 and 2.1 crash on any other number
// above their own, such as the 6 that all writers but Java's use.
constexpr int kFutureWriter = std::numeric_limits<int32_t>::max();

struct Codec {
  std::string_view name;
  BlockCodec block;
  int kind;  // CompressionKind.
};

constexpr std::array<Codec, 5> kCodecs = {{
    {"zlib", BlockCodec::kDeflate, 1},
    {"none", BlockCodec::kNone, 0},
    {"snappy", BlockCodec::kSnappy, 2},
    {"lz4", BlockCodec::kLz4, 4},
    {"zstd", BlockCodec::kZstd, 5},
}};

void RejectUnstorableTimes(const arrow::ArrayData& times, int column, std::vector<Reject>& rejects) {
  const auto* micros = times.GetValues<int64_t>(1);
  for (int64_t row = 0; row < times.length; ++row) {
    if (CanStoreTimestamp(micros[row]) || times.IsNull(row)) continue;
    rejects.push_back({row, column, RejectCode::kOutOfRange,
                       "ORC cannot hold a time from 1969-12-31 23:59:59.001 to 23:59:59.999999: every reader "
                       "would show it a second late; declare the column as string, or write Parquet"});
  }
}

class OrcEncoder final : public ColumnarEncoder {
 public:
  OrcEncoder(const Codec& codec, const std::shared_ptr<arrow::Schema>& schema,
             const EncoderResources& resources)
      : ColumnarEncoder(schema, resources, std::bind_front(EncodePage, codec.block)),
        codec_(codec),
        out_(resources.out),
        statistics_(schema->num_fields()) {
    for (const Message& type : DescribeTypes(*schema)) footer_.Child(footer::kTypes, type);
  }

  std::any Encode(const std::shared_ptr<arrow::RecordBatch>& rows,
                  std::vector<Reject>& rejects) const override {
    const size_t earlier = rejects.size();
    for (int column = 0; column < rows->num_columns(); ++column) {
      const arrow::ArrayData& values = *rows->column_data()[column];
      if (values.type->id() == arrow::Type::TIMESTAMP) RejectUnstorableTimes(values, column, rejects);
    }
    return Keep(rows, std::span(rejects).subspan(earlier));
  }

 private:
  bool AllowsDictionary(const arrow::DataType& type) const override {
    return type.id() == arrow::Type::STRING;
  }

  void WriteGroup(const std::vector<ColumnChunk>& columns, int64_t rows) override {
    StartOnce();
    const Stripe stripe = AssembleStripe(schema(), columns, rows, codec_.block);
    Message location;
    location.Unsigned(stripe::kOffset, size_);
    location.Unsigned(stripe::kIndexLength, Write(stripe.index));
    location.Unsigned(stripe::kDataLength, Write(stripe.data));
    location.Unsigned(stripe::kFooterLength, Write(stripe.footer));
    footer_.Child(footer::kStripes, location.Unsigned(stripe::kRows, rows));

    Message statistics;
    AddStatistics(statistics, metadata::kColumnStatistics, stripe.statistics, rows);
    metadata_.Child(metadata::kStripeStatistics, statistics);
    for (size_t i = 0; i < statistics_.size(); ++i) statistics_[i].Merge(stripe.statistics[i]);
    rows_ += rows;
  }

  void WriteTail() override {
    StartOnce();
    footer_.Unsigned(footer::kHeaderLength, kMagic.size()).Unsigned(footer::kContentLength, size_);
    footer_.Unsigned(footer::kRows, rows_).Unsigned(footer::kStride, kStrideRows);
    footer_.Unsigned(footer::kCalendar, kProlepticGregorian);
    AddStatistics(footer_, footer::kStatistics, statistics_, rows_);

    Message end;
    end.Unsigned(postscript::kMetadataLength, Write({Compress(codec_.block, metadata_.view())}));
    end.Unsigned(postscript::kFooterLength, Write({Compress(codec_.block, footer_.view())}));
    end.Unsigned(postscript::kCodec, codec_.kind).Unsigned(postscript::kBlockSize, kBlockBytes);
    end.Packed(postscript::kVersion, std::array<uint64_t, 2>{0, 12});
    end.Unsigned(postscript::kWriterVersion, kFutureWriter).Bytes(postscript::kMagic, kMagic);
    Check(out_->Write(std::string(end.view()) + static_cast<char>(end.view().size())));
  }

  void AddStatistics(Message& message, int field, const std::vector<Statistics>& columns,
                     int64_t rows) const {
    message.Child(field, DescribeRoot(rows));
    for (int i = 0; i < schema().num_fields(); ++i) {
      message.Child(field, DescribeColumn(columns[i], *schema().field(i)->type()));
    }
  }

  void StartOnce() {
    if (size_ == 0) Write({std::make_shared<arrow::Buffer>(kMagic)});
  }

  // Returns their length.
  int64_t Write(const Stripe::Buffers& buffers) {
    const int64_t before = size_;
    for (const auto& buffer : buffers) {
      if (buffer->size() > 0) Check(out_->Write(buffer));
      size_ += buffer->size();
    }
    return size_ - before;
  }

  Codec codec_;
  std::shared_ptr<arrow::io::OutputStream> out_;
  int64_t size_ = 0;
  int64_t rows_ = 0;
  std::vector<Statistics> statistics_;
  Message metadata_;
  Message footer_;
};

class OrcFormat final : public FileFormat {
 public:
  explicit OrcFormat(const OrcSettings& settings) : codec_(FindCodec(kCodecs, settings.codec, "ORC")) {}

  std::string extension() const override { return ""; }

  std::unique_ptr<FileEncoder> NewFile(const std::shared_ptr<arrow::Schema>& schema,
                                       EncoderResources resources) const override {
    return std::make_unique<OrcEncoder>(codec_, schema, resources);
  }

 private:
  Codec codec_;
};

}  // namespace
}  // namespace orc

std::unique_ptr<FileFormat> MakeOrcFormat(const OrcSettings& settings) {
  return std::make_unique<orc::OrcFormat>(settings);
}

}  // namespace sluice::formats
