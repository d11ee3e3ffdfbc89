#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "connectors/sql/tokens.h"

namespace sluice::sql {

// One table or one query of a job. All of it is the user's own SQL.
struct Scan {
  static Scan OfTable(std::string_view columns, std::string_view table, std::string_view where,
                      Lexicon lexicon);
  // Finds the parts of a query of the form SELECT ... FROM table [WHERE ...].
  static Scan OfQuery(std::string_view query, Lexicon lexicon);

  // Another select list over the same rows, or over those of them that meet `condition`.
  std::string Select(std::string_view list, std::string_view condition = {}) const;

  std::string query;
  std::string label;

  // Whether reading it range by range gives the same rows, unless `columns` aggregates them, which only the
  // server can tell. Only then do the next three count.
  bool divisible = false;
  std::string columns;
  std::string from;
  std::string where;

  // [schema,] table as written, where `from` is one table.
  std::vector<std::string> table;
};

}  // namespace sluice::sql
