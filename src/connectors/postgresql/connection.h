#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/sql/connection.h"
#include "connectors/sql/tokens.h"
#include "convert/conventions.h"

namespace sluice::postgresql {

inline constexpr sql::Lexicon kLexicon{.dollar_quotes = true};

struct ClearResult {
  void operator()(PGresult* result) const { PQclear(result); }
};
using Result = std::unique_ptr<PGresult, ClearResult>;

// A libpq session in UTF-8 with ISO dates. The handle does not block: every wait goes through this
// class, which applies the URL's socketTimeout. All failures are sql::ServerError.
class Connection final : public sql::Connection {
 public:
  // `zone` is the job's. It decides what current_date means, unless the URL's `options` name another.
  Connection(const sql::Login& login, const convert::TimeZone& zone);
  ~Connection() override;

  int64_t Execute(const std::string& statement) override;
  std::vector<sql::TextRow> Query(const std::string& statement) override;
  void RestoreEncoding() override;
  void Interrupt() override;
  std::string QuoteName(std::string_view name) const override;
  std::string QuoteText(std::string_view text) const override;

  PGconn* handle() const { return handle_.get(); }

  // Starts one statement or several. Call NextResult until it gives nothing, or a COPY begins.
  void Send(const std::string& statement);
  // A failed statement throws, and leaves the connection ready for the next.
  Result NextResult();
  // Waits for the remaining results, and returns the last.
  Result LastResult();

  // Waits until libpq has sent all that it holds.
  void Flush();
  // Waits until more has arrived, and has libpq read it: for when PQgetCopyData returns 0.
  void AwaitInput();
  // For a libpq call that has reported failure.
  [[noreturn]] void ThrowLost() const;

 private:
  void Connect(const sql::Login& login, const sql::JdbcUrl::Host& host, const char* server_role);
  void StartSession(const sql::JdbcUrl& url, const convert::TimeZone& zone);
  void Await(bool writable, std::chrono::seconds timeout, std::string_view setting);
  Result TakeResult();

  std::string server_;
  std::chrono::seconds socket_timeout_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> handle_{nullptr, PQfinish};
  int socket_ = -1;  // A duplicate, since libpq may close its own while Interrupt runs.
};

}  // namespace sluice::postgresql
