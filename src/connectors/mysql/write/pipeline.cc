#include "connectors/mysql/write/pipeline.h"

#include <cerrno>

namespace sluice::mysql {
namespace {

// The unread answers must fit the socket's buffers, or both sides could block while writing.
// An ordinary answer weighs 1.
constexpr int kMaxWeight = 256;
constexpr int kWarningsWeight = kMaxWeight / 2;

}  // namespace

void Pipeline::Query(std::string_view text, OnAnswer on_answer) {
  Send(COM_QUERY, text, {1, std::move(on_answer)});
}

void Pipeline::Execute(std::string_view body, OnAnswer on_answer) {
  Send(COM_STMT_EXECUTE, body, {1, std::move(on_answer)});
}

void Pipeline::ShowWarnings(OnAnswer on_answer) {
  Send(COM_QUERY, "SHOW WARNINGS", {kWarningsWeight, std::move(on_answer)});
}

void Pipeline::Finish() {
  while (!pending_.empty()) Receive();
}

void Pipeline::Send(enum_server_command command, std::string_view body, Pending pending) {
  while (weight_ >= kMaxWeight) Receive();
  // What mysql_send_query does, for any command: mysql_stmt_execute would wait for the answer.
  MYSQL* const handle = connection_.handle();
  if (handle->methods->db_command(handle, command, body.data(), body.size(), /*skip_check=*/1, nullptr) !=
      0) {
    connection_.Fail();
  }
  weight_ += pending.weight;
  pending_.push_back(std::move(pending));
  if (!enabled_) Finish();
}

void Pipeline::Receive() {
  const Pending pending = std::move(pending_.front());
  pending_.pop_front();
  weight_ -= pending.weight;

  MYSQL* const handle = connection_.handle();
  Answer answer;
  try {
    errno = 0;
    if (mysql_read_query_result(handle) != 0) connection_.Fail();
    answer.changed = static_cast<int64_t>(mysql_affected_rows(handle));
    answer.warnings = mysql_warning_count(handle);
    if (mysql_field_count(handle) > 0) {
      const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(mysql_store_result(handle),
                                                                            mysql_free_result);
      if (!result) connection_.Fail();
      while (MYSQL_ROW values = mysql_fetch_row(result.get())) {
        sql::TextRow& row = answer.rows.emplace_back();
        for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i)
          row.emplace_back(values[i] != nullptr ? values[i] : "");
      }
    }
  } catch (const sql::ServerError& error) {
    if (!error.bad_row || !pending.on_answer) throw;
    answer.refusal = error;
  }
  if (pending.on_answer) pending.on_answer(answer);
}

}  // namespace sluice::mysql
