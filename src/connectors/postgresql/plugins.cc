#include "connectors/postgresql/plugins.h"

#include "connectors/postgresql/read/dialect.h"
#include "connectors/postgresql/write/dialect.h"
#include "connectors/sql/read/source.h"
#include "connectors/sql/write/sink.h"

namespace sluice::postgresql {

void AddPlugins(Plugins& plugins) {
  plugins.readers.push_back(
      sql::ReaderPlugin("postgresqlreader", "Reads tables or queries from PostgreSQL.", {&kReadDialect}));
  plugins.writers.push_back(
      write::WriterPlugin("postgresqlwriter", "Loads PostgreSQL tables.", {{&kWriteDialect}}));
}

}  // namespace sluice::postgresql
