#include "connectors/mysql/plugins.h"

#include "connectors/mysql/read/dialect.h"
#include "connectors/sql/read/source.h"

namespace sluice::mysql {

void AddPlugins(Plugins& plugins) {
  plugins.readers.push_back(sql::ReaderPlugin(
      "mysqlreader", "Reads tables or queries from MySQL, MariaDB, TiDB or DDB's query server.",
      {&kReadDialect}));
  plugins.readers.push_back(
      sql::ReaderPlugin("drdsreader", "Reads a DRDS table, group by group.", {&kDrdsReadDialect}));
}

}  // namespace sluice::mysql
