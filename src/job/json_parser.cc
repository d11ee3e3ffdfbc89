#include "job/json_parser.h"

#include <charconv>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "job/json_lexer.h"

namespace sluice::job {
namespace {

bool IsNumber(std::string_view word) {
  if (word.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return false;
  if (word.starts_with('+')) word.remove_prefix(1);
  double value = 0;
  return !word.empty() && std::from_chars(word.begin(), word.end(), value).ptr == word.end();
}

class Parser {
 public:
  explicit Parser(Lexer lexer) : lexer_(std::move(lexer)), token_(lexer_.Next()) {}

  Document Parse() && {
    if (token_.kind == Token::Kind::kEnd) Fail("the file is empty");
    document_.root = ParseValue("", 0);
    if (token_.kind != Token::Kind::kEnd) {
      Fail("text after the end of the JSON; look for a closing bracket too many before this");
    }
    return std::move(document_);
  }

 private:
  [[noreturn]] void Fail(std::string_view problem) const {
    Throw(ErrorKind::kBadJob, "{}: {}", token_.place, problem);
  }

  Token Take() { return std::exchange(token_, lexer_.Next()); }

  Node ParseValue(const std::string& key, int depth) {
    if (++values_ > kMaxValues) Fail(fmt::format("more than the limit of {} values", kMaxValues));
    Node node{.place = token_.place};
    if (token_.Is('{') || token_.Is('[')) {
      if (depth == kMaxDepth) Fail(fmt::format("nested deeper than the limit of {} levels", kMaxDepth));
      if (Take().Is('{')) {
        ParseMembers(node, depth + 1);
      } else {
        ParseItems(node, key, depth + 1);
      }
      return node;
    }
    node.kind = ScalarKind();
    Token token = Take();
    if (node.kind != Node::Kind::kNull) node.text = std::move(token.text);
    if (!token.undefined.empty()) {
      document_.undefined.push_back({std::move(token.undefined), key.substr(0, kKeyBytes), node.place});
    }
    return node;
  }

  Node::Kind ScalarKind() const {
    if (token_.kind == Token::Kind::kString) return Node::Kind::kString;
    if (token_.kind == Token::Kind::kEnd) Fail("expected a value, but the file ends");
    if (token_.kind == Token::Kind::kPunctuation)
      Fail(fmt::format("expected a value, found '{}'", token_.text));
    if (token_.text == "null") return Node::Kind::kNull;
    if (token_.text == "true" || token_.text == "false") return Node::Kind::kBool;
    if (IsNumber(token_.text)) return Node::Kind::kNumber;
    if (token_.text == token_.undefined) Fail(fmt::format("the variable {} is not defined", token_.text));
    Fail("expected a value, found a bare word; put text in quotes");
  }

  // Skips commas, of which any number may stand between two entries. False after the closing bracket.
  bool HasEntry(const Node& container, char close) {
    while (token_.Is(',')) Take();
    if (token_.Is(close)) {
      Take();
      return false;
    }
    if (token_.kind == Token::Kind::kEnd || token_.Is('}') || token_.Is(']')) {
      Fail(fmt::format("expected '{}' to close the {} at {}", close, close == '}' ? "object" : "list",
                       container.place));
    }
    return true;
  }

  void ParseItems(Node& list, const std::string& key, int depth) {
    list.kind = Node::Kind::kList;
    while (HasEntry(list, ']')) list.children.push_back(ParseValue(key, depth));
  }

  void ParseMembers(Node& object, int depth) {
    object.kind = Node::Kind::kObject;
    std::unordered_map<std::string, size_t> positions;
    while (HasEntry(object, '}')) {
      if (token_.kind == Token::Kind::kPunctuation)
        Fail(fmt::format("expected a key, found '{}'", token_.text));
      Token key = Take();
      if (!token_.Is(':')) {
        Throw(ErrorKind::kBadJob, "{}: expected a key and ':'; is a quote missing or unescaped before this?",
              key.place);
      }
      Take();
      Node member = ParseValue(key.text, depth);
      member.key = std::move(key.text);
      member.place = std::move(key.place);
      const auto [position, is_new] = positions.emplace(member.key, object.children.size());
      if (is_new) object.children.emplace_back();
      object.children[position->second] = std::move(member);
    }
  }

  // Longer than any declared key, and short enough to copy for every item of a list.
  static constexpr size_t kKeyBytes = 64;

  Lexer lexer_;
  Token token_;
  Document document_;
  int values_ = 0;
};

}  // namespace

Document ParseJson(std::string text, std::string file, const Variables* variables, VariableNames* unset) {
  return Parser(Lexer(std::move(text), std::move(file), variables, unset)).Parse();
}

}  // namespace sluice::job
