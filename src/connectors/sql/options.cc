#include "connectors/sql/options.h"

#include "base/text.h"
#include "connectors/sql/table_names.h"

namespace sluice::sql {

const job::Option kUsername{.name = "username", .help = "The user to log in as. SQLite needs none."};
const job::Option kPassword{.name = "password", .secret = true, .help = "That user's password."};
const job::Option kSession{.name = "session",
                           .type = job::OptionType::kStringList,
                           .help = "Statements to run on every connection after logging in."};
const job::Option kTable{
    .name = "table",
    .type = job::OptionType::kStringList,
    .help = "Tables, as SQL names them. `t_[00-15]` stands for the sixteen tables `t_00` to `t_15`."};

Login MakeLogin(const job::Options& parameter, const job::Options& connection, const job::Option& url_option,
                std::string_view url, std::string_view url_suffix) {
  Login login{.user = parameter.String(kUsername), .password = parameter.String(kPassword)};
  try {
    login.url = JdbcUrl::Parse(url, url_suffix);
  } catch (const Error& error) {
    connection.Fail(url_option, error.what());
  }
  if (login.user.empty()) login.user = login.url.Property("user").value_or("");
  if (login.password.empty()) login.password = login.url.Property("password").value_or("");
  if (login.user.empty() && !login.url.hosts.empty()) parameter.Fail(kUsername, "is required");
  return login;
}

std::vector<std::string> TableNames(const job::Options& connection) {
  try {
    return ExpandTables(connection.Strings(kTable));
  } catch (const Error& error) {
    connection.Fail(kTable, error.what());
  }
}

std::vector<std::string> NonBlank(const job::Options& options, const job::Option& list) {
  std::vector<std::string> items = options.Strings(list);
  std::erase_if(items, [](const std::string& item) { return Trim(item).empty(); });
  return items;
}

void RunSessionStatements(Connection& connection, const std::vector<std::string>& statements) {
  for (const std::string& statement : statements) {
    try {
      connection.Execute(statement);
    } catch (const ServerError& error) {
      throw ServerError(error.kind(),
                        fmt::format("the session statement {} failed: {}", Excerpt(statement), error.what()));
    }
  }
  if (!statements.empty()) connection.RestoreEncoding();
}

}  // namespace sluice::sql
