#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/connection.h"

namespace sluice::mysql {

// Sends commands without waiting for the answers to earlier ones, so that neither a round trip nor
// the encoding of the next command leaves the server idle. Finish before any other use of the connection.
class Pipeline {
 public:
  struct Answer {
    std::optional<sql::ServerError> refusal;  // Any error that is not a row's fault is thrown.
    int64_t changed = 0;
    int64_t warnings = 0;
    std::vector<sql::TextRow> rows;
  };
  using OnAnswer = std::function<void(Answer&)>;

  // Unless `enabled`, each command is answered before the next is sent.
  Pipeline(Connection& connection, bool enabled) : connection_(connection), enabled_(enabled) {}

  void Query(std::string_view text, OnAnswer on_answer = {});
  // `body` is from AppendExecute.
  void Execute(std::string_view body, OnAnswer on_answer);
  // For the command before it. Its rows are level, code and message.
  void ShowWarnings(OnAnswer on_answer);
  void Finish();

 private:
  struct Pending {
    int weight;
    OnAnswer on_answer;
  };

  void Send(enum_server_command command, std::string_view body, Pending pending);
  void Receive();

  Connection& connection_;
  bool enabled_;
  std::deque<Pending> pending_;
  int weight_ = 0;
};

}  // namespace sluice::mysql
