#include "connectors/mysql/read/row_stream.h"

#include <errmsg.h>
#include <ma_pvio.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <cerrno>

#include "connectors/mysql/errors.h"
#include "connectors/mysql/read/wire.h"

namespace sluice::mysql {
namespace {

constexpr uint32_t kHeaderSize = 4;
constexpr uint32_t kFullPacket = 0xFFFFFF;
constexpr int64_t kLargestRow = (1 << 30) + (1 << 20);  // The server's own limit is 1 GiB.
constexpr int64_t kSmallestRead = 16 << 10;
constexpr int64_t kLargestRead = 256 << 10;

bool IsEnd(std::string_view packet) { return packet.size() < 9 && packet.starts_with('\xFE'); }

// x'FF', the number, '#', the SQLSTATE, the message.
[[noreturn]] void ThrowErrorPacket(std::string_view packet) {
  if (packet.size() < 9) sql::ThrowMalformedRow();
  throw MakeError(Load<uint16_t>(&packet[1]), packet.substr(4, 5), packet.substr(9));
}

}  // namespace

Statement TryPrepare(Connection& connection, const std::string& query) {
  try {
    Statement statement = connection.Prepare(query);
    if (statement->field_count > 0 && statement->param_count == 0) return statement;
  } catch (const sql::ServerError& error) {
    // Any other error comes again, in its true form, when the query is sent as text.
    if (error.kind() == ErrorKind::kTransient) throw;
  }
  return {nullptr, mysql_stmt_close};
}

std::span<const MYSQL_FIELD> Fields(const Statement& statement) {
  return {statement->fields, statement->field_count};
}

RowStream::RowStream(Connection& connection, Statement statement)
    : connection_(connection), statement_(std::move(statement)) {
  if (mysql_stmt_execute(statement_.get()) != 0) connection_.Fail(statement_.get());
  TakeOverInput();
}

RowStream::RowStream(Connection& connection, const std::string& query) : connection_(connection) {
  MYSQL* handle = connection_.handle();
  if (mysql_real_query(handle, query.data(), query.size()) != 0) connection_.Fail();
  while (mysql_field_count(handle) == 0) {
    const int next = mysql_next_result(handle);
    if (next > 0) connection_.Fail();
    if (next < 0) throw sql::ServerError(ErrorKind::kBadJob, "the statement is not a query");
  }
  TakeOverInput();
}

RowStream::~RowStream() {
  if (!finished_) connection_.Interrupt();
}

std::span<const MYSQL_FIELD> RowStream::fields() const {
  const MYSQL* handle = connection_.handle();
  return is_binary() ? Fields(statement_) : std::span<const MYSQL_FIELD>(handle->fields, handle->field_count);
}

// Takes what the library has read ahead, and tells it that no result is left for it to drain.
void RowStream::TakeOverInput() {
  MYSQL* handle = connection_.handle();
  MARIADB_PVIO* io = handle->net.pvio;
  input_.Append(
      {reinterpret_cast<char*>(io->cache_pos), reinterpret_cast<char*>(io->cache + io->cache_size)});
  input_.Reserve(sql::kRowPadding);
  io->cache_pos = io->cache + io->cache_size;
  handle->status = MYSQL_STATUS_READY;
  handle->server_status &= ~SERVER_MORE_RESULTS_EXIST;
  if (statement_) statement_->state = MYSQL_STMT_FETCH_DONE;
}

sql::RawRows RowStream::Next(BatchSize size) {
  sql::RawRows batch;
  if (finished_) return batch;
  read_size_ = std::clamp(size.bytes / 4, kSmallestRead, kLargestRead);
  uint32_t at = 0;
  while (std::ssize(batch.rows) < size.rows && at < size.bytes) {
    const sql::RawRows::Row row = NextPacket(at);
    const std::string_view packet(input_.data() + row.begin, row.end - row.begin);
    at = row.end;
    if (packet.starts_with('\xFF')) [[unlikely]]
      ThrowErrorPacket(packet);
    if (IsEnd(packet)) [[unlikely]] {
      Finish(at, packet.size() < 5 ? 0 : Load<uint16_t>(&packet[3]));
      break;
    }
    batch.rows.push_back(row);
  }

  batch.bytes = std::move(input_);
  if (!finished_) {
    input_.Reserve(size.bytes + 2 * read_size_);
    input_.Append(batch.bytes.view().substr(at));
  }
  batch.bytes.Advance(at - batch.bytes.size());
  return batch;
}

inline sql::RawRows::Row RowStream::NextPacket(uint32_t at) {
  if (input_.size() < at + kHeaderSize) [[unlikely]]
    Fill(at + kHeaderSize);
  uint32_t length = Load<uint32_t>(input_.data() + at) & kFullPacket;
  sql::RawRows::Row row{at + kHeaderSize, at + kHeaderSize + length};
  // A longer row goes on in the next packets, whose headers are taken out of its way.
  while (length == kFullPacket) [[unlikely]] {
    if (row.end - row.begin > kLargestRow) sql::ThrowMalformedRow();
    Fill(row.end + kHeaderSize);
    char* header = input_.data() + row.end;
    length = Load<uint32_t>(header) & kFullPacket;
    std::memmove(header, header + kHeaderSize, input_.size() - row.end - kHeaderSize);
    input_.Advance(-int64_t{kHeaderSize});
    row.end += length;
  }
  if (input_.size() < row.end) [[unlikely]]
    Fill(row.end);
  return row;
}

void RowStream::Fill(int64_t size) {
  while (input_.size() < size) {
    const int64_t capacity = std::max(size - input_.size(), read_size_);
    const int64_t count = Receive(input_.Reserve(capacity + sql::kRowPadding), capacity);
    input_.Advance(count);
    received_ += count;
  }
}

int64_t RowStream::Receive(char* out, int64_t capacity) {
  MYSQL* handle = connection_.handle();
  if (received_ > kLargestRead) sql::LetInputGather(mysql_get_socket(handle));
  SSL* tls = TlsSession(handle);
  MARIADB_PVIO* io = handle->net.pvio;
  int64_t count = 0;
  do {
    errno = 0;
    count = tls != nullptr ? SSL_read(tls, out, static_cast<int>(capacity))
                           : io->methods->read(io, reinterpret_cast<unsigned char*>(out), capacity);
  } while (count < 0 && errno == EINTR);
  if (count > 0) return count;
  if (connection_.socket_timeout().count() > 0 && (errno == ETIMEDOUT || errno == EAGAIN)) {
    connection_.FailForTimeout();
  }
  throw MakeError(CR_SERVER_LOST, "", "the connection was lost in the middle of the result");
}

// A procedure, or a list of statements, can still fail after its rows.
void RowStream::Finish(uint32_t at, uint16_t status) {
  while ((status & SERVER_MORE_RESULTS_EXIST) != 0) {
    const sql::RawRows::Row row = NextPacket(at);
    const std::string_view packet(input_.data() + row.begin, row.end - row.begin);
    at = row.end;
    if (packet.starts_with('\xFF')) ThrowErrorPacket(packet);
    if (!packet.starts_with('\0')) {
      Throw(ErrorKind::kBadJob, "the statement gives more than one set of rows; a reader takes exactly one");
    }
    const char* field = &packet[1];
    TakeLength(field);  // Rows changed.
    TakeLength(field);  // The last id given out.
    status = Load<uint16_t>(field);
  }
  finished_ = true;
}

}  // namespace sluice::mysql
