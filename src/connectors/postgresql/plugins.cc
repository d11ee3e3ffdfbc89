#include "connectors/postgresql/plugins.h"

#include "connectors/postgresql/read/dialect.h"
#include "connectors/sql/read/source.h"

namespace sluice::postgresql {

void AddPlugins(Plugins& plugins) {
  plugins.readers.push_back(
      sql::ReaderPlugin("postgresqlreader", "Reads tables or queries from PostgreSQL.", {&kReadDialect}));
}

}  // namespace sluice::postgresql
