#pragma once

#include <libssh2.h>
#include <libssh2_sftp.h>

#include <string>
#include <string_view>

#include "base/error.h"
#include "storage/remote/remote.h"

namespace sluice::storage {

// One connection to an SFTP server whose key has been checked, logged in. It never prompts.
class SshSession {
 public:
  explicit SshSession(const SftpSettings& settings);
  ~SshSession() { Close(); }
  SshSession(const SshSession&) = delete;
  SshSession& operator=(const SshSession&) = delete;

  LIBSSH2_SFTP* sftp() const { return sftp_; }

  // About the last failed call. The first is the server's LIBSSH2_FX_ code, or 0 if it gave none.
  unsigned long refusal() const;
  Error Failure(std::string_view what) const;

  // After this no call waits for the server.
  void BreakOff() const;

 private:
  void Connect();
  void Handshake();
  void LogIn();
  void Close();

  const SftpSettings& settings_;
  int socket_ = -1;
  LIBSSH2_SESSION* session_ = nullptr;
  LIBSSH2_SFTP* sftp_ = nullptr;
};

}  // namespace sluice::storage
