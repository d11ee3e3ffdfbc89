#pragma once

#include <cstdint>
#include <memory_resource>
#include <mutex>
#include <span>
#include <vector>

#include "formats/columnar/values.h"

namespace sluice::formats {

// Numbers distinct values in the order met. Takes text, binary, and types of four bytes or more.
// Floating-point values are equal if their bits are.
class Dictionary {
 public:
  explicit Dictionary(const arrow::DataType& type) : entries_(type), slots_(256) {}

  // Returns the number of each value. Entries of text refer to the bytes that `values` refers to.
  std::vector<uint32_t> Add(const Values& values);

  Values& entries() { return entries_; }
  const Values& entries() const { return entries_; }
  int64_t memory_bytes() const { return entries_.bytes().size() + std::ssize(slots_) * sizeof(uint32_t); }

 private:
  template <typename Key>
  std::vector<uint32_t> Add(std::span<const Key> keys);
  template <typename Key>
  uint32_t Insert(Key key, size_t slot);

  Values entries_;
  std::vector<uint32_t> slots_;  // An entry's number plus one, by linear probing; 0 is free.
};

// The dictionary of one column of a stripe or row group, which tasks fill at the same time.
class SharedDictionary {
 public:
  explicit SharedDictionary(const arrow::DataType& type) : dictionary_(type) {}

  // Thread-safe, and keeps a copy of new text. Give it distinct values, so that the lock is held briefly.
  std::vector<uint32_t> Add(const Values& values, int64_t& memory_growth);

  // Once no task is left.
  const Values& entries() const { return dictionary_.entries(); }

 private:
  std::mutex mutex_;
  Dictionary dictionary_;
  std::pmr::monotonic_buffer_resource text_;
};

}  // namespace sluice::formats
