#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "contract/context.h"
#include "contract/sink.h"
#include "contract/source.h"
#include "job/option.h"

namespace sluice {

// A reader or a writer, under the name that job files call it by.
template <typename Endpoint>
struct Plugin {
  std::string_view name;
  std::string_view help;
  job::OptionList options;
  // Offline: checks what the declarations cannot, and reaches nothing outside the process.
  std::function<std::unique_ptr<Endpoint>(const job::Options&, const Context&)> make;
};

// Each connector has a `void AddPlugins(Plugins&)` in its plugins.h, called from connectors/registry.cc.
struct Plugins {
  std::vector<Plugin<Source>> readers;
  std::vector<Plugin<Sink>> writers;
};

}  // namespace sluice
