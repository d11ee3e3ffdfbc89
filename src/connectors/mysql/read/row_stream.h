#pragma once

#include <mysql.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "connectors/mysql/connection.h"
#include "connectors/sql/read/cells.h"

namespace sluice::mysql {

// Null where the server cannot prepare the query, or cannot tell its columns without running it.
Statement TryPrepare(Connection& connection, const std::string& query);

std::span<const MYSQL_FIELD> Fields(const Statement& statement);

// The rows of a running query. The client library starts it; its row packets are then taken from the
// socket in large reads, and stay where they land. Destroying it before the end closes the connection.
class RowStream {
 public:
  // Rows in the binary protocol.
  RowStream(Connection& connection, Statement statement);
  // Rows in the text protocol.
  RowStream(Connection& connection, const std::string& query);
  ~RowStream();
  RowStream(const RowStream&) = delete;
  RowStream& operator=(const RowStream&) = delete;

  bool is_binary() const { return statement_ != nullptr; }
  std::span<const MYSQL_FIELD> fields() const;

  // No rows means that the server has confirmed the end.
  sql::RawRows Next(BatchSize size);

 private:
  void TakeOverInput();
  sql::RawRows::Row NextPacket(uint32_t at);
  void Fill(int64_t size);
  int64_t Receive(char* out, int64_t capacity);
  void Finish(uint32_t at, uint16_t status);

  Connection& connection_;
  Statement statement_{nullptr, mysql_stmt_close};
  ByteBuffer input_;
  int64_t read_size_ = 0;
  int64_t received_ = 0;
  bool finished_ = false;
};

}  // namespace sluice::mysql
