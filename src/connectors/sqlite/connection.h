#pragma once

#include <sqlite3.h>

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/sql/connection.h"

namespace sluice::sqlite {

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

// An open SQLite file. A file that does not exist is kBadJob, and is not created.
class Connection final : public sql::Connection {
 public:
  enum class Access { kRead, kWrite };

  Connection(const sql::Login& login, Access access);

  int64_t Execute(const std::string& statements) override;
  std::vector<sql::TextRow> Query(const std::string& statement) override;
  void Interrupt() override;
  std::string QuoteName(std::string_view name) const override;
  std::string QuoteText(std::string_view text) const override;

  // Exactly one statement.
  Statement Prepare(const std::string& statement);
  // Whether it gave a row.
  bool Step(sqlite3_stmt* statement);

  sqlite3* handle() const { return handle_.get(); }
  // Throws the last error as a ServerError.
  [[noreturn]] void Fail() const;

 private:
  void ThrowIfInterrupted() const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close_v2};
  std::atomic<bool> interrupted_ = false;
};

}  // namespace sluice::sqlite
