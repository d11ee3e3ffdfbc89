#include "connectors/rdbms/plugins.h"

#include "connectors/mysql/read/dialect.h"
#include "connectors/mysql/write/dialect.h"
#include "connectors/postgresql/read/dialect.h"
#include "connectors/postgresql/write/dialect.h"
#include "connectors/sql/read/source.h"
#include "connectors/sql/write/sink.h"
#include "connectors/sqlite/read/dialect.h"
#include "connectors/sqlite/write/dialect.h"

namespace sluice::rdbms {

void AddPlugins(Plugins& plugins) {
  plugins.readers.push_back(sql::ReaderPlugin(
      "rdbmsreader", "Reads from the database that the URL names: SQLite, MySQL, MariaDB or PostgreSQL.",
      {&sqlite::kReadDialect, &mysql::kReadDialect, &postgresql::kReadDialect}));
  plugins.writers.push_back(sql::write::WriterPlugin(
      "rdbmswriter", "Loads the database that the URL names: SQLite, MySQL, MariaDB or PostgreSQL.",
      {{&sqlite::kWriteDialect, &mysql::kWriteDialect, &postgresql::kWriteDialect}}));
}

}  // namespace sluice::rdbms
