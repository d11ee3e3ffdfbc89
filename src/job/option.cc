#include "job/option.h"

#include <fmt/format.h>

#include "job/bind.h"
#include "job/diagnostics.h"
#include "job/scalars.h"

namespace sluice::job {
namespace {

template <typename T>
T Require(const Options& options, const Option& option, std::optional<T> value) {
  if (!value) options.Fail(option, "needs a value");
  return *value;
}

}  // namespace

bool Options::Has(const Option& option) const { return Raw(option) != nullptr; }

std::string Options::String(const Option& option) const {
  const Node* value = Raw(option);
  return value != nullptr ? value->text : std::string(option.default_value.value_or(""));
}

int64_t Options::Integer(const Option& option) const {
  const std::string text = String(option);
  return Require(*this, option,
                 option.type == OptionType::kByteSize ? ParseByteSize(text) : ParseWholeNumber(text));
}

double Options::Number(const Option& option) const {
  return Require(*this, option, ParseNumber(String(option)));
}

bool Options::Bool(const Option& option) const { return ParseBool(String(option)).value_or(false); }

std::vector<std::string> Options::Strings(const Option& option) const {
  std::vector<std::string> strings;
  if (const Node* list = Raw(option)) {
    for (const Node& item : list->children) strings.push_back(item.text);
  } else if (option.default_value) {
    strings.emplace_back(*option.default_value);
  }
  return strings;
}

std::vector<std::pair<std::string, std::string>> Options::StringMap(const Option& option) const {
  std::vector<std::pair<std::string, std::string>> entries;
  if (const Node* map = Raw(option)) {
    for (const Node& member : map->children) entries.emplace_back(member.key, member.text);
  }
  return entries;
}

Options Options::Object(const Option& option) const {
  const Node* object = Raw(option);
  return {object != nullptr ? *object : Node{.kind = Node::Kind::kObject, .place = node_.place},
          MemberPath(path_, option.name)};
}

std::vector<Options> Options::Objects(const Option& option) const {
  std::vector<Options> objects;
  if (const Node* list = Raw(option)) {
    for (const Node& item : list->children) {
      objects.emplace_back(item, fmt::format("{}[{}]", MemberPath(path_, option.name), objects.size()));
    }
  }
  return objects;
}

const Node* Options::Raw(const Option& option) const { return node_.Find(option.name); }

Options Options::Bind(const Node& object, const OptionList& declared) const {
  std::string path = object.key.empty() ? path_ : MemberPath(path_, object.key);
  Parameters none;
  Node checked = BindObject(object, declared, path, none, Side::kJob);
  return {std::move(checked), std::move(path)};
}

void Options::Fail(const Option& option, std::string_view problem) const {
  FailAt((Has(option) ? *Raw(option) : node_).place, MemberPath(path_, option.name), problem);
}

void Options::Warn(const Option& option, std::string_view problem) const {
  WarnAt((Has(option) ? *Raw(option) : node_).place, MemberPath(path_, option.name), problem);
}

}  // namespace sluice::job
