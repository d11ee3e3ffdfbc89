#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "connectors/hive/file_format.h"
#include "connectors/hive/metastore/client.h"
#include "formats/file_encoder.h"

namespace sluice::hive {

// A format that is ready to write.
struct Encoding {
  std::unique_ptr<formats::FileFormat> format;
  std::unique_ptr<formats::FileEncoder> probe;  // Of no file: it only says which rows the format rejects.
};

// Where the rows of one partition go, or those of a table without partitions.
struct Place {
  std::string name;
  Location location;
  const Encoding* encoding = nullptr;
};

// The partitions that a load has met. One that exists keeps its own location and format. Thread-safe.
class Places {
 public:
  using MakeEncoding = std::function<Encoding(const FileFormat&)>;

  Places(Metastore& metastore, const Table& table, int64_t limit, MakeEncoding make_encoding);

  const Encoding& table_encoding() const { return *table_encoding_; }

  // Asks the metastore about the new ones among these distinct names. Throws kBadJob past the limit, and
  // for a partition that cannot be written.
  std::vector<const Place*> Find(const std::vector<std::string>& names);

 private:
  const Encoding* EncodingOf(const Layout& layout, const std::string& what);
  Place PlaceOf(const Partition& partition);

  Metastore& metastore_;
  const Table& table_;
  const int64_t limit_;
  const MakeEncoding make_encoding_;

  std::mutex mutex_;
  std::map<FileFormat, Encoding> encodings_;
  std::map<std::string, Place> places_;
  const Encoding* table_encoding_;
};

}  // namespace sluice::hive
