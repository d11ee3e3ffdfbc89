#include "connectors/mysql/connection.h"

#include <errmsg.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/text.h"
#include "connectors/mysql/errors.h"

namespace sluice::mysql {
namespace {

constexpr int kDefaultPort = 3306;
constexpr int64_t kDefaultConnectTimeoutMs = 15'000;
constexpr std::string_view kTlsRequiredError = "3159";

// The library counts whole seconds, and holds them as milliseconds in an int.
std::chrono::seconds Timeout(int64_t milliseconds) {
  return std::chrono::seconds(std::min<int64_t>((milliseconds + 999) / 1000, INT32_MAX / 1000));
}

void SetTimeout(MYSQL* handle, mysql_option option, std::chrono::seconds timeout) {
  const auto seconds = static_cast<unsigned>(timeout.count());
  mysql_optionsv(handle, option, &seconds);
}

bool IsLoopback(std::string_view host) { return host == "localhost" || host == "127.0.0.1" || host == "::1"; }

// Replaces the library's handler, which opens whatever path the server names.
void ServeFromMemory(MYSQL* handle, std::string_view* unsent) {
  mysql_set_local_infile_handler(
      handle,
      [](void** state, const char* /*path*/, void* data) {
        *state = data;
        return 0;
      },
      [](void* state, char* buffer, unsigned capacity) {
        auto& data = *static_cast<std::string_view*>(state);
        const size_t size = data.copy(buffer, capacity);
        data.remove_prefix(size);
        return static_cast<int>(size);
      },
      [](void* /*state*/) {}, [](void* /*state*/, char* /*message*/, unsigned /*capacity*/) { return 0; },
      unsent);
}

sql::ServerError Reworded(const sql::ServerError& error, ErrorKind kind, const std::string& message) {
  sql::ServerError reworded(kind, message);
  reworded.code = error.code;
  reworded.connection_lost = error.connection_lost;
  return reworded;
}

}  // namespace

Connection::Connection(const sql::Login& login, LoadData load_data)
    : socket_timeout_(Timeout(login.url.Count("socketTimeout").value_or(0))) {
  const auto& hosts = login.url.hosts;
  if (hosts.empty()) Throw(ErrorKind::kBadJob, "a MySQL URL looks like jdbc:mysql://host:3306/database");
  for (const auto& host : hosts) {
    try {
      LogInToHost(login, host, load_data);
      StartSession(login.url);
      break;
    } catch (const sql::ServerError& error) {
      if (error.kind() == ErrorKind::kTransient && &host != &hosts.back()) continue;
      throw Reworded(
          error, error.kind(),
          fmt::format("cannot log in to {} as {}: {}", login.url.display, login.user, error.what()));
    }
  }
  interrupt_socket_ = fcntl(mysql_get_socket(handle()), F_DUPFD_CLOEXEC, 0);
  if (interrupt_socket_ < 0) Throw(ErrorKind::kFatal, "cannot duplicate a socket: {}", std::strerror(errno));
}

Connection::~Connection() { close(interrupt_socket_); }

// Unasked, TLS is used where the server offers it, as Connector/J does. Within one machine it
// only costs both sides time, so there it is used if the server insists.
void Connection::LogInToHost(const sql::Login& login, const sql::JdbcUrl::Host& host, LoadData load_data) {
  const auto asked = AskedTlsMode(login.url);
  if (!asked && IsLoopback(host.name)) {
    try {
      return LogIn(login, host, TlsMode::kDisabled, load_data);
    } catch (const sql::ServerError& error) {
      if (error.code != kTlsRequiredError) throw;
    }
  }
  LogIn(login, host, asked.value_or(TlsMode::kPreferred), load_data);
}

void Connection::LogIn(const sql::Login& login, const sql::JdbcUrl::Host& host, TlsMode tls,
                       LoadData load_data) {
  const sql::JdbcUrl& url = login.url;
  handle_.reset(mysql_init(nullptr));
  if (!handle_) throw std::bad_alloc();
  const unsigned protocol = MYSQL_PROTOCOL_TCP;
  const unsigned local_infile = load_data == LoadData::kFromMemory ? 1 : 0;
  mysql_optionsv(handle(), MYSQL_OPT_PROTOCOL, &protocol);
  mysql_optionsv(handle(), MYSQL_OPT_LOCAL_INFILE, &local_infile);
  mysql_optionsv(handle(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_optionsv(handle(), MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "sluice");
  // Without the plugins that would prompt, or hand the password to any server that asks for it in clear.
  mysql_optionsv(handle(), MARIADB_OPT_RESTRICTED_AUTH,
                 tls >= TlsMode::kRequired ? "mysql_native_password,caching_sha2_password,sha256_password,"
                                             "client_ed25519,parsec,mysql_clear_password"
                                           : "mysql_native_password,caching_sha2_password,sha256_password,"
                                             "client_ed25519,parsec");
  ServeFromMemory(handle(), &unsent_data_);
  SetTimeout(handle(), MYSQL_OPT_CONNECT_TIMEOUT,
             Timeout(url.Count("connectTimeout").value_or(kDefaultConnectTimeoutMs)));
  SetTimeout(handle(), MYSQL_OPT_READ_TIMEOUT, socket_timeout_);
  SetTimeout(handle(), MYSQL_OPT_WRITE_TIMEOUT, socket_timeout_);
  ConfigureTls(handle(), tls, url);

  const auto flags =
      CLIENT_MULTI_RESULTS | (url.Flag("allowMultiQueries") == true ? CLIENT_MULTI_STATEMENTS : 0);
  if (mysql_real_connect(handle(), host.name.c_str(), login.user.c_str(), login.password.c_str(),
                         url.database.c_str(), host.port == 0 ? kDefaultPort : host.port, nullptr,
                         flags) != nullptr) {
    return;
  }
  const std::string_view message = mysql_error(handle());
  const sql::ServerError error = MakeError(mysql_errno(handle()), mysql_sqlstate(handle()), message);
  const bool tls_refused = mysql_errno(handle()) == CR_SSL_CONNECTION_ERROR &&
                           (message.contains("certificate") || message.contains("SSL is required"));
  const bool refused = tls_refused || error.kind() == ErrorKind::kFatal;
  throw Reworded(error, refused ? ErrorKind::kBadJob : error.kind(), error.what());
}

void Connection::StartSession(const sql::JdbcUrl& url) {
  const std::string_view server = mysql_get_server_info(handle());
  flavour_ = server.contains("TiDB")      ? Flavour::kTidb
             : server.contains("MariaDB") ? Flavour::kMariadb
                                          : Flavour::kMysql;

  // characterEncoding only says how text travels, and utf8mb4 carries all of it.
  std::string settings = "SET NAMES utf8mb4";
  if (const auto collation = url.Property("connectionCollation")) {
    const std::string wide =
        ReplaceAll(ReplaceAll(ToLower(*collation), "utf8_", "utf8mb4_"), "utf8mb3_", "utf8mb4_");
    settings += ", collation_connection = " + QuoteText(wide);
  }
  if ((handle_->server_status & SERVER_STATUS_AUTOCOMMIT) == 0) settings += ", autocommit = 1";
  if (const auto variables = url.Property("sessionVariables"); variables && !variables->empty()) {
    settings += ", " + *variables;
  }
  Execute(settings);
}

int64_t Connection::Run(const std::string& statement, const std::function<void(MYSQL_RES*)>& on_result) {
  errno = 0;
  if (mysql_real_query(handle(), statement.data(), statement.size()) != 0) Fail();
  for (int64_t changed = 0;;) {
    if (mysql_field_count(handle()) == 0) {
      changed += static_cast<int64_t>(mysql_affected_rows(handle()));
    } else {
      const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(mysql_use_result(handle()),
                                                                            mysql_free_result);
      if (result) on_result(result.get());
      if (mysql_errno(handle()) != 0) Fail();
    }
    const int next = mysql_next_result(handle());
    if (next > 0) Fail();
    if (next < 0) return changed;
  }
}

int64_t Connection::Execute(const std::string& statement) {
  return Run(statement, [](MYSQL_RES* result) {
    while (mysql_fetch_row(result) != nullptr) {
    }
  });
}

std::vector<sql::TextRow> Connection::Query(const std::string& statement) {
  std::vector<sql::TextRow> rows;
  Run(statement, [&](MYSQL_RES* result) {
    while (MYSQL_ROW values = mysql_fetch_row(result)) {
      const auto* lengths = mysql_fetch_lengths(result);
      sql::TextRow& row = rows.emplace_back(mysql_num_fields(result));
      for (size_t column = 0; column < row.size(); ++column) {
        if (values[column] != nullptr) row[column].emplace(values[column], lengths[column]);
      }
    }
  });
  return rows;
}

Statement Connection::Prepare(const std::string& text) {
  Statement statement(mysql_stmt_init(handle()), mysql_stmt_close);
  if (!statement) Fail();
  if (mysql_stmt_prepare(statement.get(), text.data(), text.size()) != 0) Fail(statement.get());
  return statement;
}

// Only where it has changed, since SET NAMES also undoes a choice of collation.
void Connection::RestoreEncoding() {
  const sql::TextRow sets =
      Query("SELECT @@character_set_client, @@character_set_connection, @@character_set_results").at(0);
  if (sets != sql::TextRow(sets.size(), "utf8mb4")) Execute("SET NAMES utf8mb4");
}

void Connection::Interrupt() { shutdown(interrupt_socket_, SHUT_RDWR); }

std::string Connection::QuoteName(std::string_view name) const {
  return fmt::format("`{}`", ReplaceAll(name, "`", "``"));
}

std::string Connection::QuoteText(std::string_view text) const {
  std::string escaped(2 * text.size() + 1, '\0');
  escaped.resize(mysql_real_escape_string(handle(), escaped.data(), text.data(), text.size()));
  return fmt::format("'{}'", escaped);
}

void Connection::Fail() const {
  if (errno == ETIMEDOUT && socket_timeout_.count() > 0 && mysql_errno(handle()) == CR_SERVER_LOST) {
    FailForTimeout();
  }
  throw MakeError(mysql_errno(handle()), mysql_sqlstate(handle()), mysql_error(handle()));
}

void Connection::Fail(MYSQL_STMT* statement) const {
  if (mysql_stmt_errno(statement) == 0 || mysql_stmt_errno(statement) == mysql_errno(handle())) Fail();
  throw MakeError(mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement), mysql_stmt_error(statement));
}

void Connection::FailForTimeout() const {
  throw MakeError(CR_SERVER_LOST, "",
                  fmt::format("timeout: the server sent nothing for {} s, the URL's socketTimeout",
                              socket_timeout_.count()));
}

}  // namespace sluice::mysql
