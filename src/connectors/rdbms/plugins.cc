#include "connectors/rdbms/plugins.h"

#include "connectors/mysql/read/dialect.h"
#include "connectors/postgresql/read/dialect.h"
#include "connectors/sql/read/source.h"
#include "connectors/sqlite/read/dialect.h"

namespace sluice::rdbms {

void AddPlugins(Plugins& plugins) {
  plugins.readers.push_back(sql::ReaderPlugin(
      "rdbmsreader", "Reads from the database that the URL names: SQLite, MySQL, MariaDB or PostgreSQL.",
      {&sqlite::kReadDialect, &mysql::kReadDialect, &postgresql::kReadDialect}));
}

}  // namespace sluice::rdbms
