#include "job/json_writer.h"

#include "base/escapes.h"

namespace sluice::job {
namespace {

void Write(const Node& node, int indent, int depth, std::string& out) {
  switch (node.kind) {
    case Node::Kind::kNull:
      out += "null";
      return;
    case Node::Kind::kBool:
    case Node::Kind::kNumber:
      out += node.text;
      return;
    case Node::Kind::kString:
      out += JsonString(node.text);
      return;
    case Node::Kind::kList:
    case Node::Kind::kObject:
      break;
  }
  const auto new_line = [&](int level) {
    if (indent > 0 && !node.children.empty()) out.append("\n").append(level * indent, ' ');
  };
  const bool is_object = node.kind == Node::Kind::kObject;
  out += is_object ? '{' : '[';
  for (const Node& child : node.children) {
    if (&child != &node.children.front()) out += ',';
    new_line(depth + 1);
    if (is_object) {
      out += JsonString(child.key);
      out += indent > 0 ? ": " : ":";
    }
    Write(child, indent, depth + 1, out);
  }
  new_line(depth);
  out += is_object ? '}' : ']';
}

}  // namespace

std::string WriteJson(const Node& node, int indent) {
  std::string out;
  Write(node, indent, 0, out);
  return out;
}

}  // namespace sluice::job
