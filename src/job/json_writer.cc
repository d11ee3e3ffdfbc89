#include "job/json_writer.h"

#include <fmt/format.h>

namespace sluice::job {
namespace {

void WriteString(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  out += '"';
  for (const char c : text) {
    if (const size_t at = kEscaped.find(c); at != std::string_view::npos) {
      out += {'\\', kLetters[at]};
    } else if (static_cast<unsigned char>(c) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  out += '"';
}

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
      WriteString(node.text, out);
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
      WriteString(child.key, out);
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
