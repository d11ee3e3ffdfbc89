#include "job/stand_ins.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

namespace sluice::job {
namespace {

using enum OptionType;
using Kind = Node::Kind;

// Text that has a grammar, but neither choices nor a default in its declaration.
constexpr std::array<std::string_view, 8> kFormedKeys = {"compress",          "dateFormat", "format",
                                                         "mandatoryEncoding", "memory",     "parquetSchema",
                                                         "urlSuffix",         "writeMode"};

struct Form {
  std::string_view key;
  std::string_view text;
};

// Such text that a job cannot do without.
constexpr auto kForms = std::to_array<Form>({{"bucket", "bucket"},
                                             {"endpoint", "https://host"},
                                             {"fieldDelimiter", ","},
                                             {"host", "host"},
                                             {"metastoreUris", "thrift://host:9083"},
                                             {"type", "string"},
                                             {"value", "19700101"}});

bool IsUnknown(const Node& node) { return node.kind == Kind::kString && HasVariable(node.text); }

// Keeps the scheme and the properties where they are spelt out, as the plugin may refuse them.
std::string JdbcUrl(std::string_view url, std::string_view plugin) {
  const std::string_view address = url.substr(0, url.find('?'));
  const std::string_view properties =
      HasVariable(url.substr(address.size())) ? "" : url.substr(address.size());
  const std::string_view scheme = address.substr(0, address.find(':', std::string_view("jdbc:").size()));
  if (HasVariable(scheme)) {
    return fmt::format("jdbc:{}://host/database{}", plugin.starts_with("postgresql") ? "postgresql" : "mysql",
                       properties);
  }
  if (!HasVariable(address) || !address.contains("://")) return fmt::format("{}{}", address, properties);
  return fmt::format("{}://host/database{}", scheme, properties);
}

std::string FileSystemUrl(std::string_view url) {
  const std::string_view scheme = url.substr(0, url.find(':'));
  return fmt::format("{}://{}", HasVariable(scheme) ? "hdfs" : scheme, scheme == "file" ? "/" : "host");
}

std::string Text(const std::string& written, const Option& option, std::string_view plugin) {
  if (!option.choices.empty()) return std::string(option.choices.front());
  if (option.type == kBool) return "false";
  if (option.type == kInteger || option.type == kNumber || option.name == "paras") {
    return std::to_string(std::max<int64_t>(option.min, 1));
  }
  if (option.name == "jdbcUrl") return JdbcUrl(written, plugin);
  if (option.name == "defaultFS") return FileSystemUrl(written);
  if (option.name == "path" && written.starts_with('$')) return "/" + written;
  const auto form = std::ranges::find(kForms, option.name, &Form::key);
  return form != kForms.end() ? std::string(form->text) : written;
}

bool IsLeftOut(const Option& option) {
  if (option.required) return false;
  if (option.type == kString || option.type == kStringList) {
    return option.default_value || std::ranges::contains(kFormedKeys, option.name);
  }
  return option.type != kInteger && option.type != kNumber;
}

void PutStandIn(Node& value, const Option& option, std::string_view plugin) {
  if (IsUnknown(value) && option.type == kObjectList) {
    value.kind = Kind::kObject;
    for (const Option* child : option.children) {
      if (!child->required) continue;
      value.children.push_back(
          {.kind = Kind::kString, .key = std::string(child->name), .text = value.text, .place = value.place});
    }
  }
  if (IsUnknown(value)) value.text = Text(value.text, option, plugin);
  if (value.kind == Kind::kObject) PutStandIns(value, option.children, plugin);
}

}  // namespace

bool HasVariable(std::string_view text) {
  const auto starts_one = [](char dollar, unsigned char next) {
    return dollar == '$' && (next == '{' || next == '_' || std::isalpha(next) != 0);
  };
  return std::ranges::adjacent_find(text, starts_one) != text.end();
}

void PutStandIns(Node& object, const OptionList& declared, std::string_view plugin) {
  if (object.kind != Kind::kObject) return;
  for (Node& member : object.children) {
    const auto found = std::ranges::find_if(declared, [&](const Option* option) {
      return option->name == member.key || std::ranges::contains(option->aliases, member.key);
    });
    if (found == declared.end()) continue;
    const Option& option = **found;
    const bool is_list = member.kind == Kind::kList;
    if (IsLeftOut(option) &&
        (is_list ? std::ranges::any_of(member.children, IsUnknown) : IsUnknown(member))) {
      member.kind = Kind::kNull;
    } else if (option.type == kStringMap) {
      std::erase_if(member.children, IsUnknown);
    } else if (is_list) {
      for (Node& item : member.children) PutStandIn(item, option, plugin);
    } else {
      PutStandIn(member, option, plugin);
    }
  }
}

}  // namespace sluice::job
