#include "job/node.h"

#include <algorithm>

#include "job/json_writer.h"

namespace sluice::job {

const Node* Node::Find(std::string_view name) const {
  if (kind != Kind::kObject) return nullptr;
  const auto member = std::ranges::find(children, name, &Node::key);
  return member == children.end() || member->kind == Kind::kNull ? nullptr : &*member;
}

std::string Node::ToJson() const { return WriteJson(*this, /*indent=*/0); }

}  // namespace sluice::job
