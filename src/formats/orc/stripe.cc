#include "formats/orc/stripe.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <span>

#include "base/arrow_status.h"
#include "formats/orc/message.h"
#include "formats/orc/metadata.h"
#include "formats/orc/page.h"
#include "formats/orc/run_length.h"
#include "formats/orc/stream.h"

namespace sluice::formats::orc {
namespace {

// Field numbers, by message.
namespace footer {
enum { kStreams = 1, kColumns, kWriterZone };
}
namespace stream {
enum { kKind = 1, kColumn, kLength };
}
namespace encoding {
enum { kKind = 1, kDictionarySize };
}
namespace index {
enum { kEntry = 1, kEntryPositions = 1, kEntryStatistics = 2 };
}

enum StreamKind { kPresent = 0, kData = 1, kLength = 2, kDictionaryData = 3, kSecondary = 5, kRowIndex = 6 };
enum EncodingKind { kDirect = 0, kDirectV2 = 2, kDictionaryV2 = 3 };

// Java's reader cannot seek to the very end of a stream, which is where last strides that add nothing
// to it would start. This goes after them. No row reads it, and it is valid in every encoding.
constexpr std::string_view kPadding("\0\0\0\0\0\0\0\0", 8);

// The rows of one column that one entry of the index covers.
struct Stride {
  std::span<const Page> pages;
  Statistics statistics;
  std::vector<uint64_t> positions;  // Where it starts in each stream, one stream after another.
};

std::vector<Stride> CutIntoStrides(std::span<const Page> pages) {
  std::vector<Stride> strides;
  for (const Page& page : pages) {
    if (strides.empty() || strides.back().statistics.rows() == ColumnarEncoder::kStrideRows) {
      strides.push_back({.pages = {&page, 0}});
    }
    Stride& stride = strides.back();
    stride.pages = {stride.pages.data(), &page + 1};
    stride.statistics.Merge(page.statistics);
  }
  return strides;
}

uint8_t ReverseBits(uint8_t byte) {
  byte = (byte & 0x0f) << 4 | byte >> 4;
  byte = (byte & 0x33) << 2 | (byte >> 2 & 0x33);
  return (byte & 0x55) << 1 | (byte >> 1 & 0x55);
}

// Some of a stream of bits. Null stands for all ones.
struct Bits {
  const arrow::Buffer* bitmap;
  int64_t count;
};

class Assembler {
 public:
  Assembler(BlockCodec codec, int64_t rows) : codec_(codec), rows_(rows) {
    Message root;
    for (int64_t row = 0; row < rows; row += ColumnarEncoder::kStrideRows) {
      const int64_t stride_rows = std::min(rows - row, ColumnarEncoder::kStrideRows);
      root.Child(index::kEntry, Message().Child(index::kEntryStatistics, DescribeRoot(stride_rows)));
    }
    AddStream(kRowIndex, {Compress(codec_, root.view())});
    AddEncoding(kDirect);
  }

  void AddColumn(const arrow::DataType& type, const ColumnChunk& chunk) {
    ++column_;
    strides_ = CutIntoStrides(chunk.pages);
    Statistics& statistics = stripe_.statistics.emplace_back();
    for (const Stride& stride : strides_) statistics.Merge(stride.statistics);

    if (statistics.nulls > 0) {
      AddBits(kPresent, [](const Page& page) { return Bits{page.validity.get(), page.statistics.rows()}; });
    }
    if (chunk.dictionary) {
      AddDictionary(chunk.dictionary->entries());
    } else {
      AddValues(type.id());
    }

    Message entries;
    for (const Stride& stride : strides_) {
      entries.Child(index::kEntry,
                    Message()
                        .Packed(index::kEntryPositions, stride.positions)
                        .Child(index::kEntryStatistics, DescribeColumn(stride.statistics, type)));
    }
    AddStream(kRowIndex, {Compress(codec_, entries.view())});
  }

  Stripe Finish() {
    // With this zone, readers show the stored wall-clock time wherever they run.
    encodings_.Bytes(footer::kWriterZone, "GMT");
    StreamWriter footer(codec_);
    for (const Message* part : {&index_streams_, &data_streams_, &encodings_}) footer.Write(part->view());
    stripe_.footer = {footer.Finish()};
    return std::move(stripe_);
  }

 private:
  enum class Layout { kBytes, kRuns };

  void AddValues(arrow::Type::type type) {
    switch (type) {
      case arrow::Type::BOOL:
        AddBits(kData, [](const Page& page) { return Bits{page.data.get(), page.statistics.values}; });
        return AddEncoding(kDirect);
      case arrow::Type::INT8:
        AddPages(kData, &Page::data, Layout::kRuns);
        return AddEncoding(kDirect);
      case arrow::Type::FLOAT:
      case arrow::Type::DOUBLE:
        AddPages(kData, &Page::data, Layout::kBytes);
        return AddEncoding(kDirect);
      case arrow::Type::STRING:
      case arrow::Type::BINARY:
      case arrow::Type::DECIMAL128:
        AddPages(kData, &Page::data, Layout::kBytes);
        AddPages(HoldsBytes(type) ? kLength : kSecondary, &Page::secondary, Layout::kRuns);
        return AddEncoding(kDirectV2);
      default:
        AddPages(kData, &Page::data, Layout::kRuns);
        if (type == arrow::Type::TIMESTAMP) AddPages(kSecondary, &Page::secondary, Layout::kRuns);
        return AddEncoding(kDirectV2);
    }
  }

  void AddDictionary(const Values& entries) {
    AddPages(kData, &Page::data, Layout::kRuns);
    Page page;
    EncodePage(codec_, {entries}, page);
    AddStream(kLength, {page.secondary});
    AddStream(kDictionaryData, {page.data});
    encodings_.Child(footer::kColumns, Message()
                                           .Unsigned(encoding::kKind, kDictionaryV2)
                                           .Unsigned(encoding::kDictionarySize, entries.size()));
  }

  // Each page starts a block and a run, so a position is only the length of the pages before it.
  void AddPages(StreamKind kind, std::shared_ptr<arrow::Buffer> Page::* share, Layout layout) {
    Stripe::Buffers buffers;
    uint64_t length = 0;
    uint64_t last_start = 0;
    for (Stride& stride : strides_) {
      last_start = length;
      AddPosition(stride, {.block = length});
      if (layout == Layout::kRuns) stride.positions.push_back(0);
      for (const Page& page : stride.pages) length += buffers.emplace_back(page.*share)->size();
    }
    if (length > 0 && length == last_start) buffers.push_back(Compress(codec_, kPadding));
    AddStream(kind, buffers);
  }

  void AddBits(StreamKind kind, Bits (*bits_of)(const Page&)) {
    const auto bitmap = Unwrap(arrow::AllocateEmptyBitmap(rows_));
    uint8_t* const bytes = bitmap->mutable_data();
    std::vector<int64_t> starts;
    int64_t count = 0;
    for (const Stride& stride : strides_) {
      starts.push_back(count);
      for (const Page& page : stride.pages) {
        const Bits bits = bits_of(page);
        if (bits.bitmap != nullptr) {
          arrow::internal::CopyBitmap(bits.bitmap->data(), 0, bits.count, bytes, count);
        } else {
          arrow::bit_util::SetBitsTo(bytes, count, bits.count, true);
        }
        count += bits.count;
      }
    }
    starts.push_back(count + 7);
    std::transform(bytes, bytes + starts.back() / 8, bytes, ReverseBits);

    StreamWriter stream(codec_);
    ByteBuffer runs;
    for (size_t i = 0; i < strides_.size(); ++i) {
      AddPosition(strides_[i], stream.position());
      strides_[i].positions.push_back(0);
      strides_[i].positions.push_back(starts[i] % 8);
      runs.Clear();
      EncodeBytes({bytes + starts[i] / 8, bytes + starts[i + 1] / 8}, runs);
      stream.Write(runs.view());
    }
    if (count > 0 && runs.size() == 0) stream.Write(kPadding);
    AddStream(kind, {stream.Finish()});
  }

  void AddPosition(Stride& stride, StreamWriter::Position position) const {
    stride.positions.push_back(position.block);
    if (codec_ != BlockCodec::kNone) stride.positions.push_back(position.in_block);
  }

  void AddStream(StreamKind kind, const Stripe::Buffers& buffers) {
    const bool is_index = kind == kRowIndex;
    int64_t length = 0;
    for (const auto& buffer : buffers) {
      length += buffer->size();
      (is_index ? stripe_.index : stripe_.data).push_back(buffer);
    }
    Message message;
    message.Unsigned(stream::kKind, kind)
        .Unsigned(stream::kColumn, column_)
        .Unsigned(stream::kLength, length);
    (is_index ? index_streams_ : data_streams_).Child(footer::kStreams, message);
  }

  void AddEncoding(EncodingKind kind) {
    encodings_.Child(footer::kColumns, Message().Unsigned(encoding::kKind, kind));
  }

  BlockCodec codec_;
  int64_t rows_;
  int column_ = 0;  // The root struct is 0.
  std::vector<Stride> strides_;
  Stripe stripe_;
  // Parts of the StripeFooter message.
  Message index_streams_;
  Message data_streams_;
  Message encodings_;
};

}  // namespace

Stripe AssembleStripe(const arrow::Schema& schema, const std::vector<ColumnChunk>& columns, int64_t rows,
                      BlockCodec codec) {
  Assembler assembler(codec, rows);
  for (int i = 0; i < schema.num_fields(); ++i) assembler.AddColumn(*schema.field(i)->type(), columns[i]);
  return assembler.Finish();
}

}  // namespace sluice::formats::orc
