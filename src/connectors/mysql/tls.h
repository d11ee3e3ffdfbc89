#pragma once

#include <mysql.h>
#include <openssl/types.h>

#include <string>

#include "connectors/sql/connection.h"

namespace sluice::mysql {

// Connector/J's sslMode.
enum class TlsMode { kDisabled, kPreferred, kRequired, kVerifyCa, kVerifyIdentity };

// What the URL's properties ask for, if they ask. Throws kBadJob for a mode that it does not know.
std::optional<TlsMode> AskedTlsMode(const sql::JdbcUrl& url);

// Makes the coming login meet `mode` before any credential is sent.
void ConfigureTls(MYSQL* handle, TlsMode mode, const sql::JdbcUrl& url);

// Null on a connection without TLS.
SSL* TlsSession(MYSQL* handle);

}  // namespace sluice::mysql
