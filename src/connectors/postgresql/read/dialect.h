#pragma once

#include "connectors/sql/read/session.h"

namespace sluice::postgresql {

inline constexpr sql::Lexicon kLexicon{.dollar_quotes = true};

extern const sql::ReadDialect kReadDialect;

}  // namespace sluice::postgresql
