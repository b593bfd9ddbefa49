#include "server/net/channel.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/io/file.h"

namespace tailrace::net {
namespace {

constexpr Duration longest_discard = std::chrono::seconds{1};
constexpr std::size_t max_write_bytes = 1 << 20;

[[noreturn]] void throw_tls_error(std::string_view action, const char* fix) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  throw Error{fmt::format("cannot {}: {}", action, reason != nullptr ? reason : "unknown cause"),
              Fix{fix}};
}

}  // namespace

TlsContext load_tls(const std::string& certificate_file, const std::string& key_file) {
  // OpenSSL does not say why a file cannot be opened.
  for (const std::string& path : {certificate_file, key_file}) const File file{path, O_RDONLY};

  TlsContext context{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  if (!context) throw_tls_error("set up TLS", "check OpenSSL's configuration");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE |
                                      SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                      SSL_MODE_RELEASE_BUFFERS);
  // Without this, a locked key makes OpenSSL ask on the terminal.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return -1; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate_file.c_str()) != 1) {
    throw_tls_error("use the TLS certificate " + certificate_file,
                    "give a PEM file with the server's certificate first");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    throw_tls_error("use the TLS key " + key_file,
                    "give the certificate's own key, as PEM and without a passphrase");
  }
  return context;
}

bool Channel::start_tls(const TlsContext& context, Deadline deadline) {
  char first = 0;
  if (!wait_for(POLLIN, deadline) || recv(socket_, &first, 1, MSG_PEEK) != 1) throw Stopped{};
  if (first != SSL3_RT_HANDSHAKE) return false;
  tls_.reset(SSL_new(context.get()), SSL_free);
  if (!tls_ || SSL_set_fd(tls_.get(), socket_) != 1) throw Stopped{};
  SSL_set_accept_state(tls_.get());
  return true;
}

std::optional<std::size_t> Channel::read(std::span<char> into, Deadline deadline) {
  while (Steady::now() < deadline) {
    if (tls_) ERR_clear_error();
    const long result = tls_ ? SSL_read(tls_.get(), into.data(), static_cast<int>(into.size()))
                             : recv(socket_, into.data(), into.size(), 0);
    if (result > 0) return result;
    const short events = awaited_events(result, POLLIN);
    if (events == 0) return 0;
    if (!wait_for(events, deadline)) break;
  }
  return std::nullopt;
}

std::optional<std::size_t> Channel::read_arrived(std::span<char> into) {
  const long result = recv(socket_, into.data(), into.size(), 0);
  if (result > 0) return result;
  return awaited_events(result, POLLIN) == 0 ? std::optional<std::size_t>{0} : std::nullopt;
}

void Channel::write(std::string_view bytes, const OnStall& on_stall) {
  if (offer({bytes})) return;
  while (const std::optional<short> events = send_unsent()) {
    if (*events == 0) throw Stopped{};
    if (wait_for(*events, Steady::now() + brief_stall)) continue;
    if (on_stall) on_stall();
    if (!wait_for(*events, Steady::now() + longest_stall)) throw Stopped{};
  }
}

bool Channel::offer(std::initializer_list<std::string_view> parts) {
  std::size_t taken = 0;
  if (!tls_ && unsent_.empty()) {  // Most often all goes at once, with no copy.
    std::vector<iovec> pieces;
    for (const std::string_view part : parts)
      pieces.push_back({const_cast<char*>(part.data()), part.size()});
    const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    taken = static_cast<std::size_t>(std::max(sendmsg(socket_, &message, MSG_NOSIGNAL), 0L));
  }
  for (const std::string_view part : parts) {
    const std::size_t sent = std::min(taken, part.size());
    unsent_.append(part.substr(sent));
    taken -= sent;
  }
  return !send_unsent();
}

std::optional<short> Channel::send_unsent() {
  while (unsent_from_ < unsent_.size()) {
    const char* from = &unsent_[unsent_from_];
    const std::size_t size = std::min(unsent_.size() - unsent_from_, max_write_bytes);
    if (tls_) ERR_clear_error();
    const long result = tls_ ? SSL_write(tls_.get(), from, static_cast<int>(size))
                             : send(socket_, from, size, MSG_NOSIGNAL);
    if (result <= 0) return awaited_events(result, POLLOUT);
    unsent_from_ += static_cast<std::size_t>(result);
  }
  std::string{}.swap(unsent_);
  unsent_from_ = 0;
  return std::nullopt;
}

void Channel::finish() {
  if (tls_) SSL_shutdown(tls_.get());
  tls_.reset();
  shutdown(socket_, SHUT_WR);
  std::array<char, 16 << 10> discarded;
  const Deadline deadline = Steady::now() + longest_discard;
  while (read(discarded, deadline).value_or(0) > 0) continue;
}

bool Channel::wait_for(short events, Deadline deadline) const {
  for (pollfd awaited{.fd = socket_, .events = events};;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Steady::now());
    if (left.count() <= 0) return false;
    const int ready = poll(&awaited, 1, static_cast<int>(left.count()));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

short Channel::awaited_events(long result, short plain_events) const {
  if (!tls_) return result < 0 && (errno == EAGAIN || errno == EINTR) ? plain_events : 0;
  switch (SSL_get_error(tls_.get(), static_cast<int>(result))) {
    case SSL_ERROR_WANT_READ: return POLLIN;
    case SSL_ERROR_WANT_WRITE: return POLLOUT;
    default: return 0;
  }
}

}  // namespace tailrace::net
