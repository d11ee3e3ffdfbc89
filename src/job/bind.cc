#include "job/bind.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/text.h"
#include "job/diagnostics.h"
#include "job/masking.h"
#include "job/scalars.h"

namespace sluice::job {
namespace {

using Kind = Node::Kind;

bool IsContainer(const Node& node) { return node.kind == Kind::kList || node.kind == Kind::kObject; }
bool IsBlank(const Node& node) { return node.kind == Kind::kString && Trim(node.text).empty(); }

[[noreturn]] void FailExpected(const Node& value, const std::string& path, std::string_view expected) {
  std::string found = Excerpt(value.text);
  if (value.kind == Kind::kNull) found = "null";
  if (IsContainer(value)) found = value.kind == Kind::kList ? "a list" : "an object";
  FailAt(value.place, path, fmt::format("expected {}, found {}", expected, found));
}

const Node* FindWritten(const Node& object, const Option& option) {
  const Node* written = object.Find(option.name);
  for (const std::string_view alias : option.aliases) {
    if (written == nullptr) written = object.Find(alias);
  }
  return written;
}

void WarnOfUnknownKeys(const Node& object, const OptionList& declared, const std::string& path) {
  std::vector<std::string_view> known;
  for (const Option* option : declared) {
    known.push_back(option->name);
    known.insert(known.end(), option->aliases.begin(), option->aliases.end());
  }
  for (const Node& member : object.children) {
    if (std::ranges::contains(known, member.key)) continue;
    std::string hint = Suggestion(member.key, known);
    for (const Option* option : declared) {
      if (std::ranges::contains(option->children, member.key, &Option::name)) {
        hint = fmt::format("; it belongs inside \"{}\"", option->name);
      }
    }
    WarnAt(member.place, MemberPath(path, member.key), "unknown key, ignored" + hint);
  }
}

Node AsString(const Node& value, const Option& option, const std::string& path) {
  Node result{.kind = Kind::kString,
              .key = value.key,
              .text = IsContainer(value) ? value.ToJson() : value.text,
              .place = value.place};
  if (option.choices.empty()) return result;
  const auto choice = std::ranges::find_if(
      option.choices, [&](std::string_view name) { return EqualsIgnoreCase(name, Trim(result.text)); });
  if (choice == option.choices.end()) {
    FailExpected(value, path, fmt::format("one of {}", fmt::join(option.choices, ", ")));
  }
  result.text = *choice;
  return result;
}

Node AsInteger(const Node& value, const Option& option, const std::string& path) {
  const bool is_size = option.type == OptionType::kByteSize;
  const std::optional<int64_t> number = is_size ? ParseByteSize(value.text) : ParseWholeNumber(value.text);
  if (!number) FailExpected(value, path, is_size ? "a size such as 1048576 or \"64m\"" : "a whole number");
  if (*number < option.min) FailExpected(value, path, fmt::format("at least {}", option.min));
  return {.kind = Kind::kNumber, .text = std::to_string(*number), .place = value.place};
}

Node AsNumber(const Node& value, const Option& option, const std::string& path) {
  const std::optional<double> number = ParseNumber(value.text);
  if (!number) FailExpected(value, path, "a number");
  if (*number < static_cast<double>(option.min)) {
    FailExpected(value, path, fmt::format("at least {}", option.min));
  }
  return {.kind = Kind::kNumber, .text = fmt::format("{}", *number), .place = value.place};
}

Node AsBool(const Node& value, const std::string& path) {
  const std::optional<bool> flag = ParseBool(value.text);
  if (!flag) FailExpected(value, path, "true or false");
  return {.kind = Kind::kBool, .text = *flag ? "true" : "false", .place = value.place};
}

Node AsStringMap(const Node& value, const Option& option, const std::string& path) {
  if (value.kind != Kind::kObject) FailExpected(value, path, "an object");
  Node map{.kind = Kind::kObject, .place = value.place};
  for (const Node& member : value.children) {
    if (member.kind != Kind::kNull) map.children.push_back(AsString(member, option, path));
  }
  return map;
}

// Job generators write "", [] or [""] for a key that their form leaves empty.
bool IsUnset(const Node& value, const Option& option) {
  switch (option.type) {
    case OptionType::kNoEffect:
      return true;
    case OptionType::kString:
      return IsBlank(value) && !option.choices.empty();
    case OptionType::kStringList:
    case OptionType::kObjectList:
      return IsBlank(value) || (value.kind == Kind::kList && std::ranges::all_of(value.children, IsBlank));
    default:
      return IsBlank(value) || (value.kind == Kind::kList && value.children.empty());
  }
}

class Binder {
 public:
  Binder(Parameters& parameters, Side side) : parameters_(parameters), side_(side) {}

  // An object that is not `written` has no required members, but parameters may still set some.
  Node Object(const Node& object, const OptionList& declared, const std::string& path, bool written = true) {
    if (object.kind != Kind::kObject) FailExpected(object, path, "an object");
    for (const Option* option : declared) {
      if (const Node* value = FindWritten(object, *option); value != nullptr && option->secret)
        HideAll(*value);
    }
    WarnOfUnknownKeys(object, declared, path);

    Node checked{.kind = Kind::kObject, .place = object.place};
    for (const Option* option : declared) {
      if (std::optional<Node> member = Member(object, *option, MemberPath(path, option->name), written)) {
        member->key = option->name;
        checked.children.push_back(std::move(*member));
      }
    }
    return checked;
  }

 private:
  std::optional<Node> Member(const Node& object, const Option& option, const std::string& path,
                             bool written) {
    const Node* own = FindWritten(object, option);
    const Node* value =
        parameters_.Choose(option, side_, own != nullptr && !IsUnset(*own, option) ? own : nullptr);
    if (value != nullptr && value != own) {
      if (option.secret) HideAll(*value);
      if (option.type == OptionType::kNoEffect)
        WarnAt(value->place, value->key, "this parameter has no effect");
    }
    if (value != nullptr && IsUnset(*value, option)) value = nullptr;

    // A tab or a space is a value: it may be a delimiter.
    const bool missing = value == nullptr || (value->kind == Kind::kString && value->text.empty());
    if (option.required && written && (missing || (IsBlank(*value) && value->text.size() > 1))) {
      FailAt((own != nullptr ? *own : object).place, path,
             fmt::format("required, but {}. {}", own != nullptr ? "empty" : "missing", option.help));
    }
    if (value != nullptr) return Value(*value, option, path);
    if (option.type != OptionType::kObject) return std::nullopt;
    Node from_parameters =
        Object({.kind = Kind::kObject, .place = object.place}, option.children, path, false);
    if (from_parameters.children.empty()) return std::nullopt;
    return from_parameters;
  }

  Node Value(const Node& value, const Option& option, const std::string& path) {
    switch (option.type) {
      case OptionType::kString:
        return AsString(value, option, path);
      case OptionType::kInteger:
      case OptionType::kByteSize:
        return AsInteger(value, option, path);
      case OptionType::kNumber:
        return AsNumber(value, option, path);
      case OptionType::kBool:
        return AsBool(value, path);
      case OptionType::kStringMap:
        return AsStringMap(value, option, path);
      case OptionType::kObject:
        return Object(value, option.children, path);
      case OptionType::kStringList:
      case OptionType::kObjectList:
        return List(value, option, path);
      case OptionType::kAny:
      case OptionType::kNoEffect:
        break;
    }
    return value;
  }

  Node List(const Node& value, const Option& option, const std::string& path) {
    Node list{.kind = Kind::kList, .place = value.place};
    for (const Node& item : value.kind == Kind::kList ? std::span(value.children) : std::span(&value, 1)) {
      const std::string item_path = fmt::format("{}[{}]", path, list.children.size());
      if (option.type == OptionType::kObjectList) {
        list.children.push_back(Object(item, option.children, item_path));
      } else {
        if (IsContainer(item) || item.kind == Kind::kNull) FailExpected(item, item_path, "a string");
        list.children.push_back(AsString(item, option, item_path));
      }
    }
    return list;
  }

  Parameters& parameters_;
  Side side_;
};

}  // namespace

Node BindObject(const Node& object, const OptionList& declared, const std::string& path,
                Parameters& parameters, Side side) {
  return Binder(parameters, side).Object(object, declared, path);
}

}  // namespace sluice::job
