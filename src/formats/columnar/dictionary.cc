#include "formats/columnar/dictionary.h"

#include <algorithm>
#include <string_view>

#include "formats/bytes.h"

namespace sluice::formats {
namespace {

uint64_t Mix(uint64_t a, uint64_t b) {
  const UInt128 product = UInt128{a ^ 0x9e3779b97f4a7c15} * (b ^ 0xd1b54a32d192ed03);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

uint64_t Hash(UInt128 key) { return Mix(static_cast<uint64_t>(key), static_cast<uint64_t>(key >> 64)); }

// Four loads cover any text of 4 to 16 bytes, without a branch on its length.
UInt128 LoadShort(const char* text, size_t size) {
  const size_t inner = size >> 3 << 2;
  const uint64_t front = Load<uint32_t>(text) | uint64_t{Load<uint32_t>(text + inner)} << 32;
  const uint64_t back = Load<uint32_t>(text + size - 4) | uint64_t{Load<uint32_t>(text + size - 4 - inner)}
                                                              << 32;
  return UInt128{front} << 64 | back;
}

bool IsShort(size_t size) { return size >= 4 && size <= 16; }

[[gnu::always_inline]] inline uint64_t Hash(std::string_view key) {
  if (IsShort(key.size())) return Hash(LoadShort(key.data(), key.size()) + key.size());
  return std::hash<std::string_view>()(key);
}

bool Equal(UInt128 a, UInt128 b) { return a == b; }

[[gnu::always_inline]] inline bool Equal(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  return IsShort(a.size()) ? LoadShort(a.data(), a.size()) == LoadShort(b.data(), a.size()) : a == b;
}

}  // namespace

std::vector<uint32_t> Dictionary::Add(const Values& values) {
  if (HoldsBytes(values.type_id())) return Add(values.as<std::string_view>());
  if (values.width() == 4) return Add(values.as<uint32_t>());
  if (values.width() == 8) return Add(values.as<uint64_t>());
  return Add(values.as<UInt128>());
}

template <typename Key>
std::vector<uint32_t> Dictionary::Add(std::span<const Key> keys) {
  std::vector<uint32_t> ids(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    const Key key = keys[i];
    const Key* entries = entries_.as<Key>().data();
    const size_t mask = slots_.size() - 1;
    size_t slot = Hash(key) & mask;
    while (slots_[slot] != 0 && !Equal(entries[slots_[slot] - 1], key)) slot = (slot + 1) & mask;
    ids[i] = slots_[slot] != 0 ? slots_[slot] - 1 : Insert(key, slot);
  }
  return ids;
}

template <typename Key>
uint32_t Dictionary::Insert(Key key, size_t slot) {
  entries_.bytes().AppendValue(key);
  const auto entries = entries_.as<Key>();
  slots_[slot] = entries.size();
  // A collision costs a mispredicted branch, so the table is sparse while it is small.
  const size_t slots_per_entry = slots_.size() < 16384 ? 16 : 2;
  if (entries.size() * slots_per_entry > slots_.size()) {
    slots_.assign(slots_.size() * 4, 0);
    const size_t mask = slots_.size() - 1;
    for (size_t id = 0; id < entries.size(); ++id) {
      for (slot = Hash(entries[id]) & mask; slots_[slot] != 0;) slot = (slot + 1) & mask;
      slots_[slot] = id + 1;
    }
  }
  return entries.size() - 1;
}

std::vector<uint32_t> SharedDictionary::Add(const Values& values, int64_t& memory_growth) {
  const std::scoped_lock lock(mutex_);
  const int64_t known = dictionary_.entries().size();
  memory_growth = -dictionary_.memory_bytes();
  std::vector<uint32_t> ids = dictionary_.Add(values);
  memory_growth += dictionary_.memory_bytes();
  if (HoldsBytes(values.type_id())) {
    for (std::string_view& entry : dictionary_.entries().as<std::string_view>().subspan(known)) {
      auto* copy = static_cast<char*>(text_.allocate(entry.size() + 1, 1));
      std::ranges::copy(entry, copy);
      entry = {copy, entry.size()};
      memory_growth += std::ssize(entry);
    }
  }
  return ids;
}

}  // namespace sluice::formats
