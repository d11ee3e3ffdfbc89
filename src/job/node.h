#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice::job {

// A JSON value that remembers where it was written, so that an error can point there.
struct Node {
  enum class Kind { kNull, kBool, kNumber, kString, kList, kObject };

  // An object's member, or nullptr. A JSON null counts as absent, as in DataX.
  const Node* Find(std::string_view name) const;
  std::string ToJson() const;

  Kind kind = Kind::kNull;
  std::string key;             // Its name in the object that holds it.
  std::string text;            // A string's value; a number or boolean as written.
  std::vector<Node> children;  // A list's items or an object's members, in the order written.
  std::string place;           // "orders.json:12:7", or the flag that it came from.
};

}  // namespace sluice::job
