#pragma once

#include <memory>
#include <span>
#include <string>

#include "connectors/mysql/write/dialect.h"

namespace sluice::mysql {

// Names the table's lock and begins the names of its copies. Short, whatever the table is called.
std::string TableTag(const std::string& table);

// Null if a table has triggers, foreign keys or anything else that a copy would lack, or rights are missing.
std::unique_ptr<write::Staging> StageCopies(sql::Connection& connection, std::span<const write::Table> tables,
                                            std::chrono::seconds lock_timeout);

// Drops the copies that killed runs have left. The caller holds the table's lock.
void DropLeftovers(sql::Connection& connection, const std::string& table);

}  // namespace sluice::mysql
