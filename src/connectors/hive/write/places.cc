#include "connectors/hive/write/places.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace sluice::hive {

Places::Places(Metastore& metastore, const Table& table, int64_t limit, MakeEncoding make_encoding)
    : metastore_(metastore),
      table_(table),
      limit_(limit),
      make_encoding_(std::move(make_encoding)),
      table_encoding_(EncodingOf(table.layout, table.FullName())) {
  if (table.keys.empty()) places_[""] = {.location = table.layout.location, .encoding = table_encoding_};
}

std::vector<const Place*> Places::Find(const std::vector<std::string>& names) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> unknown;
  for (const auto& name : names) {
    if (!places_.contains(name)) unknown.push_back(name);
  }
  if (std::ssize(places_) + std::ssize(unknown) > limit_) {
    Throw(ErrorKind::kBadJob,
          "the rows fall into more than {} partitions of {}, such as {}. Check that the reader's columns "
          "are in the writer's order, or raise maxDynamicPartitions (hive.exec.max.dynamic.partitions)",
          limit_, table_.FullName(), Excerpt(unknown.back(), 200));
  }

  metastore_.VisitPartitions(table_, unknown, [&](std::vector<Partition>& partitions) {
    for (const Partition& partition : partitions) places_[partition.name] = PlaceOf(partition);
  });
  const Location& root = table_.layout.location;
  for (const auto& name : unknown) {
    places_.try_emplace(name, name, Location{root.file_system, root.path + "/" + name}, table_encoding_);
  }

  std::vector<const Place*> places;
  places.reserve(names.size());
  for (const auto& name : names) places.push_back(&places_.at(name));
  return places;
}

const Encoding* Places::EncodingOf(const Layout& layout, const std::string& what) {
  if (layout.bucketed || table_.properties.contains("spark.sql.sources.schema.numBuckets")) {
    Throw(ErrorKind::kBadJob,
          "{} is bucketed, and files that are not sorted into its buckets would give wrong query results. "
          "Load a table without buckets, and copy from that with INSERT ... SELECT",
          what);
  }
  const FileFormat format = FormatOf(table_, layout, what);
  try {
    if (!encodings_.contains(format)) encodings_.emplace(format, make_encoding_(format));
  } catch (const Error& error) {
    Throw(error.kind(), "{}: {}", what, error.what());
  }
  return &encodings_.at(format);
}

Place Places::PlaceOf(const Partition& partition) {
  const std::string what = fmt::format("the partition {} of {}", partition.name, table_.FullName());
  const Location& root = table_.layout.location;
  const Layout& layout = partition.layout;
  if (layout.location.file_system != root.file_system ||
      (root.path + "/").starts_with(layout.location.path + "/") || layout.location.path == "/") {
    Throw(ErrorKind::kBadJob,
          "{} is at {}, and must have a directory of its own on the file system of its table, {}. Drop it, "
          "or change its location",
          what, layout.location.Url(), root.Url());
  }
  if (std::ranges::mismatch(layout.columns, table_.layout.columns).in1 != layout.columns.end()) {
    Throw(ErrorKind::kBadJob,
          "{} has other columns than its table, which was altered without CASCADE. Drop the partition, or "
          "alter it to match",
          what);
  }
  return {.name = partition.name, .location = layout.location, .encoding = EncodingOf(layout, what)};
}

}  // namespace sluice::hive
