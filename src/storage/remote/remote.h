#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "storage/storage.h"

// FTP, SFTP and S3 as storages. Nothing is reached before the first operation. docs/ftp-and-s3.md says what
// each can promise.
namespace sluice::storage {

struct Login {
  std::string host;  // An IPv6 address is without brackets.
  int port = 0;
  std::string user;
  std::string password;
  std::chrono::milliseconds timeout{};  // The longest silence.

  std::string authority() const {
    return (host.contains(':') ? "[" + host + "]" : host) + ":" + std::to_string(port);
  }
};

struct FtpSettings {
  enum class Tls { kNone, kExplicit, kImplicit };

  Login login;
  Tls tls = Tls::kNone;
  std::string ca_file;
  bool active = false;
};

struct SftpSettings {
  Login login;
  std::string key_file;
  std::string key_passphrase;
  std::string known_hosts_file;
};

struct S3Settings {
  std::string bucket;
  std::string bucket_url;  // With the bucket in its host or its path, and no slash at the end.
  std::string region;
  std::string access_id;
  std::string access_key;
  std::string ca_file;
  std::chrono::milliseconds timeout{};
  int64_t part_bytes = 0;
  bool encrypt = false;
};

std::unique_ptr<Storage> OpenFtp(FtpSettings settings);
std::unique_ptr<Storage> OpenSftp(SftpSettings settings);
// The path of an object is "/" and its key.
std::unique_ptr<Storage> OpenS3(S3Settings settings);

}  // namespace sluice::storage
