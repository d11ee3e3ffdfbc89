#include "connectors/hive/metastore/transport.h"

#include <gssapi/gssapi.h>
#include <gssapi/gssapi_krb5.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "connectors/hive/metastore/thrift.h"

namespace sluice::hive {
namespace {

using std::chrono::milliseconds;

// A host that is down should not cost the long timeout of a call.
constexpr milliseconds kConnectTimeout{10'000};
constexpr milliseconds kStopCheckInterval{100};

[[noreturn]] void ThrowSystem(int error) {
  Throw(ErrorKind::kTransient, "{}", std::generic_category().message(error));
}

class Socket final : public Transport {
 public:
  Socket(int family, milliseconds timeout, std::stop_token stop)
      : fd_(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
        timeout_(timeout),
        stop_(std::move(stop)) {
    if (fd_ < 0) ThrowSystem(errno);
  }
  Socket(const Socket&) = delete;
  ~Socket() override { close(fd_); }

  void Connect(const addrinfo& address) {
    if (connect(fd_, address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS) ThrowSystem(errno);
    Await(POLLOUT, std::min(timeout_, kConnectTimeout));
    int error = 0;
    socklen_t size = sizeof(error);
    getsockopt(fd_, SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0) ThrowSystem(error);
  }

  void Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      Await(POLLOUT, timeout_);
      const ssize_t sent = send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (sent < 0) ThrowSystem(errno);
      bytes.remove_prefix(sent);
    }
  }

 private:
  std::string Receive() override {
    Await(POLLIN, timeout_);
    std::string bytes(64 << 10, '\0');
    const ssize_t size = recv(fd_, bytes.data(), bytes.size(), 0);
    if (size < 0) ThrowSystem(errno);
    if (size == 0) Throw(ErrorKind::kTransient, "it closed the connection");
    bytes.resize(size);
    return bytes;
  }

  void Await(int16_t events, milliseconds timeout) const {
    pollfd request{.fd = fd_, .events = events};
    for (milliseconds waited{}; waited < timeout; waited += kStopCheckInterval) {
      if (poll(&request, 1, kStopCheckInterval.count()) > 0) return;
      if (stop_.stop_requested()) Throw(ErrorKind::kFatal, "stopped waiting");
    }
    Throw(ErrorKind::kTransient, "timed out after {} ms", timeout.count());
  }

  const int fd_;
  const milliseconds timeout_;
  const std::stop_token stop_;
};

gss_buffer_desc View(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }

std::string Take(gss_buffer_desc& buffer) {
  std::string bytes(static_cast<const char*>(buffer.value), buffer.length);
  OM_uint32 minor = 0;
  gss_release_buffer(&minor, &buffer);
  return bytes;
}

// RFC 4752, in Thrift's messages: a status, a length and a token. Then each frame is a length and data.
class Sasl final : public Transport {
 public:
  explicit Sasl(std::unique_ptr<Transport> socket) : socket_(std::move(socket)) {}
  Sasl(const Sasl&) = delete;
  ~Sasl() override {
    gss_delete_sec_context(&minor_, &context_, GSS_C_NO_BUFFER);
    gss_release_name(&minor_, &server_);
  }

  void LogIn(const std::string& principal) {
    gss_buffer_desc name = View(principal);
    Check(gss_import_name(&minor_, &name, GSS_KRB5_NT_PRINCIPAL_NAME, &server_), ErrorKind::kBadJob);
    Send(kStart, "GSSAPI");
    std::string challenge;
    for (OM_uint32 major = GSS_S_CONTINUE_NEEDED; major == GSS_S_CONTINUE_NEEDED;) {
      gss_buffer_desc in = View(challenge);
      gss_buffer_desc out{};
      major = gss_init_sec_context(&minor_, GSS_C_NO_CREDENTIAL, &context_, server_, gss_mech_krb5, kFlags, 0,
                                   GSS_C_NO_CHANNEL_BINDINGS, &in, nullptr, &out, nullptr, nullptr);
      const std::string token = Take(out);
      const bool kdc_is_down = minor_ == static_cast<OM_uint32>(KRB5_KDC_UNREACH);
      Check(major, kdc_is_down ? ErrorKind::kTransient : ErrorKind::kBadJob);
      Send(kOk, token);
      challenge = NextChallenge();
    }

    const std::string offer = Unwrap(challenge);
    if (offer.size() != 4) Throw(ErrorKind::kBadJob, "its SASL offer is malformed");
    const int layer = (offer[0] & kPrivacy) != 0     ? kPrivacy
                      : (offer[0] & kIntegrity) != 0 ? kIntegrity
                                                     : kNone;
    std::string choice(1, static_cast<char>(layer));
    AppendBigEndian(layer == kNone ? 0 : 0xffffff, 3, choice);
    Send(kComplete, Wrap(choice));
    NextChallenge();
    layer_ = layer;
  }

  void Write(std::string_view bytes) override {
    std::string frames;
    for (size_t at = 0; at < bytes.size(); at += kSentFrameBytes) {
      const std::string_view piece = bytes.substr(at, kSentFrameBytes);
      AppendFrame(layer_ == kNone ? std::string(piece) : Wrap(piece), frames);
    }
    socket_->Write(frames);
  }

 private:
  static constexpr char kStart = 1, kOk = 2, kComplete = 5;
  static constexpr int kNone = 1, kIntegrity = 2, kPrivacy = 4;
  static constexpr OM_uint32 kFlags =
      GSS_C_MUTUAL_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG;
  static constexpr size_t kSentFrameBytes = 60'000;  // Wrapped, within the 64 KiB that Java offers.
  static constexpr uint64_t kMaxFrameBytes = 256 << 20;

  std::string Receive() override { return layer_ == kNone ? NextFrame() : Unwrap(NextFrame()); }

  static void AppendFrame(std::string_view bytes, std::string& out) {
    AppendBigEndian(bytes.size(), 4, out);
    out += bytes;
  }

  void Send(char status, std::string_view token) {
    std::string message(1, status);
    AppendFrame(token, message);
    socket_->Write(message);
  }

  std::string NextFrame() {
    const uint64_t size = ReadBigEndian(socket_->Read(4));
    if (size > kMaxFrameBytes) Throw(ErrorKind::kBadJob, "it sent a frame of {} bytes", size);
    return socket_->Read(size);
  }

  std::string NextChallenge() {
    const char status = socket_->Read(1)[0];
    std::string token = NextFrame();
    if (status == kOk || status == kComplete) return token;
    Throw(ErrorKind::kBadJob, "it refused the Kerberos login: {}", Excerpt(token, 300));
  }

  std::string Wrap(std::string_view bytes) {
    gss_buffer_desc in = View(bytes);
    gss_buffer_desc out{};
    Check(gss_wrap(&minor_, context_, layer_ == kPrivacy ? 1 : 0, GSS_C_QOP_DEFAULT, &in, nullptr, &out),
          ErrorKind::kTransient);
    return Take(out);
  }

  std::string Unwrap(std::string_view bytes) {
    gss_buffer_desc in = View(bytes);
    gss_buffer_desc out{};
    const OM_uint32 major = gss_unwrap(&minor_, context_, &in, &out, nullptr, nullptr);
    std::string plain = Take(out);
    if (major != GSS_S_COMPLETE) Throw(ErrorKind::kTransient, "a frame failed Kerberos's integrity check");
    return plain;
  }

  void Check(OM_uint32 major, ErrorKind kind) const {
    if (GSS_ERROR(major) == 0) return;
    OM_uint32 ignored = 0;
    OM_uint32 more = 0;
    gss_buffer_desc text{};
    gss_display_status(&ignored, minor_ != 0 ? minor_ : major, minor_ != 0 ? GSS_C_MECH_CODE : GSS_C_GSS_CODE,
                       GSS_C_NO_OID, &more, &text);
    Throw(kind, "Kerberos: {}. Check kerberosKeytabFilePath and hive.metastore.kerberos.principal",
          Take(text));
  }

  std::unique_ptr<Transport> socket_;
  gss_name_t server_ = GSS_C_NO_NAME;
  gss_ctx_id_t context_ = GSS_C_NO_CONTEXT;
  OM_uint32 minor_ = 0;
  int layer_ = kNone;
};

}  // namespace

std::string Transport::Read(size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    if (taken_ == received_.size()) {
      received_ = Receive();
      taken_ = 0;
    }
    const size_t count = std::min(size - bytes.size(), received_.size() - taken_);
    bytes.append(received_, taken_, count);
    taken_ += count;
  }
  return bytes;
}

std::unique_ptr<Transport> ConnectSocket(const std::string& host, const std::string& port,
                                         milliseconds timeout, const std::stop_token& stop) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &found)) {
    Throw(ErrorKind::kTransient, "{}", gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  for (const addrinfo* address = found;; address = address->ai_next) {
    try {
      auto socket = std::make_unique<Socket>(address->ai_family, timeout, stop);
      socket->Connect(*address);
      return socket;
    } catch (const Error&) {
      if (address->ai_next == nullptr) throw;
    }
  }
}

std::unique_ptr<Transport> LogInWithSasl(std::unique_ptr<Transport> socket, const std::string& principal) {
  auto sasl = std::make_unique<Sasl>(std::move(socket));
  sasl->LogIn(principal);
  return sasl;
}

}  // namespace sluice::hive
