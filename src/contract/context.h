#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <stop_token>
#include <string>

#include "convert/conventions.h"

namespace sluice {

class ThreadPool;

// What the engine lends a source or a sink. It outlives both.
struct Context {
  std::string run_id;  // Unique to this run; letters, digits and '-'.
  int channels = 1;    // No more connections than this may move rows to or from one system.
  convert::Conventions conventions;
  std::map<std::string, std::string> variables;
  std::filesystem::path site_conf;  // Sluice's conf/ folder.
  std::filesystem::path scratch;    // A private local folder for spooling, removed after the run.

  ThreadPool* cpu = nullptr;
  int64_t memory_bytes = 0;  // What all of a sink's writers together may buffer.

  // Fires when the run has failed elsewhere. Whoever may be blocked on a socket registers a
  // std::stop_callback that shuts it down; the error that follows is ignored.
  std::stop_token stop;
};

// How much must be done again after a passing fault. The engine takes the wider of both sides' answers.
enum class RetryScope {
  kSplit,  // A new attempt at one split replaces the failed one.
  kJob,    // Abort, then start over with a new Source and Sink, as when a snapshot or transaction is lost.
  kNever,  // Doing it again could double rows.
};

}  // namespace sluice
