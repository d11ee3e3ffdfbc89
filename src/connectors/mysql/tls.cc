#include "connectors/mysql/tls.h"

#include <errmsg.h>
#include <ma_pvio.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <fstream>
#include <initializer_list>

#include "base/text.h"

namespace sluice::mysql {
namespace {

// How MARIADB_TLS begins. The library installs ma_tls.h, which declares it, without a header that it
// includes.
struct LibraryTls {
  void* data;
  MARIADB_PVIO* pvio;
  SSL* ssl;
};

// The first of these properties that the URL has, as the path of a PEM file.
std::optional<std::string> PemFile(const sql::JdbcUrl& url, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    auto path = url.Property(name);
    if (!path) continue;
    if (path->starts_with("file:")) path->erase(0, 5);
    std::ifstream file(*path);
    if (!file) Throw(ErrorKind::kBadJob, "{}: cannot open {}, which {} names", url.display, *path, name);
    for (std::string line; std::getline(file, line);) {
      if (line.starts_with("-----BEGIN ")) return path;
    }
    Throw(ErrorKind::kBadJob,
          "{}: {} must name a PEM file, and {} is not one. `keytool -list -rfc -keystore FILE` prints the "
          "certificates of a Java trust store as PEM",
          url.display, name, *path);
  }
  return std::nullopt;
}

int Refuse(MYSQL* handle, std::string_view reason) {
  handle->net.tls_verify_status = MARIADB_TLS_VERIFY_ERROR;
  handle->net.last_errno = CR_SSL_CONNECTION_ERROR;
  *fmt::format_to_n(handle->net.last_error, sizeof(handle->net.last_error) - 1,
                    "the server's TLS certificate is refused: {}", reason)
       .out = '\0';
  return 1;
}

// In place of the library's own check, which has no VERIFY_CA and trusts any server on a loopback address.
template <TlsMode Mode>
int Verify(const LibraryTls* tls, unsigned /*flags*/) {
  MYSQL* handle = tls->pvio->mysql;
  const SSL* session = tls->ssl;
  X509* certificate = SSL_get0_peer_certificate(session);
  if (Mode >= TlsMode::kVerifyCa) {
    if (certificate == nullptr) return Refuse(handle, "it sent none");
    if (const auto result = SSL_get_verify_result(session); result != X509_V_OK) {
      return Refuse(handle, fmt::format("{}; name its CA's PEM file with sslCa in the URL",
                                        X509_verify_cert_error_string(result)));
    }
  }
  if (Mode == TlsMode::kVerifyIdentity && X509_check_host(certificate, handle->host, 0, 0, nullptr) != 1 &&
      X509_check_ip_asc(certificate, handle->host, 0) != 1) {
    return Refuse(handle, fmt::format("it is not for the host {}", handle->host));
  }
  handle->net.tls_verify_status = MARIADB_TLS_VERIFY_OK;
  handle->net.last_errno = 0;
  return 0;
}

}  // namespace

std::optional<TlsMode> AskedTlsMode(const sql::JdbcUrl& url) {
  using enum TlsMode;
  if (const auto written = url.Property("sslMode")) {
    // The second spelling of each is MariaDB's.
    const std::string mode = ToLower(*written);
    if (mode == "disabled" || mode == "disable") return kDisabled;
    if (mode == "preferred") return kPreferred;
    if (mode == "required" || mode == "trust") return kRequired;
    if (mode == "verify_ca" || mode == "verify-ca") return kVerifyCa;
    if (mode == "verify_identity" || mode == "verify-full") return kVerifyIdentity;
    Throw(ErrorKind::kBadJob,
          "{}: sslMode is {}; it must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY",
          url.display, Excerpt(*written));
  }
  const auto use = url.Flag("useSSL");
  if (use == false) return kDisabled;
  const bool names_ca =
      url.Property("sslCa") || url.Property("serverSslCert") || url.Property("trustCertificateKeyStoreUrl");
  if (url.Flag("verifyServerCertificate").value_or(names_ca)) return kVerifyCa;
  if (use == true || url.Flag("requireSSL") == true) return kRequired;
  return std::nullopt;
}

void ConfigureTls(MYSQL* handle, TlsMode mode, const sql::JdbcUrl& url) {
  const my_bool offer = mode >= TlsMode::kPreferred ? 1 : 0;
  // This is also what makes the library refuse a server without TLS.
  const my_bool insist = mode >= TlsMode::kRequired ? 1 : 0;
  mysql_optionsv(handle, MYSQL_OPT_SSL_ENFORCE, &offer);
  mysql_optionsv(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &insist);
  const auto set_file = [&](mysql_option option, std::initializer_list<std::string_view> names) {
    if (const auto path = PemFile(url, names)) mysql_optionsv(handle, option, path->c_str());
  };
  set_file(MYSQL_SERVER_PUBLIC_KEY, {"serverRSAPublicKeyFile"});
  if (mode == TlsMode::kDisabled) return;

  mysql_optionsv(handle, MARIADB_OPT_TLS_VERIFICATION_CALLBACK,
                 mode == TlsMode::kVerifyIdentity ? Verify<TlsMode::kVerifyIdentity>
                 : mode == TlsMode::kVerifyCa     ? Verify<TlsMode::kVerifyCa>
                                                  : Verify<TlsMode::kRequired>);
  if (mode >= TlsMode::kVerifyCa) {
    set_file(MYSQL_OPT_SSL_CA, {"sslCa", "serverSslCert", "trustCertificateKeyStoreUrl"});
  }
  set_file(MYSQL_OPT_SSL_CERT, {"sslCert", "clientCertificateKeyStoreUrl"});
  set_file(MYSQL_OPT_SSL_KEY, {"sslKey"});
}

SSL* TlsSession(MYSQL* handle) {
  const auto* tls = static_cast<const LibraryTls*>(handle->net.pvio->ctls);
  return tls == nullptr ? nullptr : tls->ssl;
}

}  // namespace sluice::mysql
