#include "server/net/address.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::net {
namespace {

bool is_loopback_address(const in_addr& address) {
  return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool is_loopback_address(const in6_addr& address) { return IN6_IS_ADDR_LOOPBACK(&address); }

std::uint16_t port_of(const File& socket) {
  sockaddr_in6 address{};  // IPv4's port is at the same offset.
  socklen_t size = sizeof address;
  if (getsockname(socket.descriptor(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    throw_errno("learn the listener's port");
  }
  return ntohs(address.sin6_port);
}

[[noreturn]] void throw_cannot_listen(const HostAndPort& where, const std::string& flag) {
  const int code = errno;
  const std::string action = "listen on " + where.text();
  if (code == EADDRINUSE) {
    throw Error{"cannot " + action + ": the port is in use",
                Fix{"stop the program that has it, or choose another with " + flag + " HOST:PORT"}};
  }
  if (code == EADDRNOTAVAIL) {
    throw Error{"cannot " + action + ": this machine has no such address",
                Fix{"give " + flag + " one of its addresses"}};
  }
  if (code == EACCES) {
    throw Error{"cannot " + action + ": this user may not take that port",
                Fix{"give " + flag + " a port from 1024 up"}};
  }
  errno = code;
  throw_errno(action);
}

}  // namespace

HostAndPort HostAndPort::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const std::string_view host = text.substr(0, colon);
  if (colon == std::string_view::npos || text.ends_with(']') ||
      (host.find(':') != std::string_view::npos && !host.starts_with('['))) {
    throw UsageError{"it is not HOST:PORT", Fix{"write it as in 127.0.0.1:8080 or [::1]:8080"}};
  }
  return {parse_host(host), parse_port(text.substr(colon + 1))};
}

std::string HostAndPort::parse_host(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::string host{text};
  const auto is_of_name = [](char c) {
    return is_alphanumeric(c) || c == '-' || c == '.' || c == '_';
  };
  in6_addr ignored{};
  if ((host.empty() || !std::ranges::all_of(host, is_of_name)) &&
      inet_pton(AF_INET6, host.c_str(), &ignored) != 1) {
    throw UsageError{"the host is neither a name nor an address",
                     Fix{"give 127.0.0.1 for this machine alone, or 0.0.0.0 for every network"}};
  }
  return host;
}

std::uint16_t HostAndPort::parse_port(std::string_view text) {
  if (const auto port = parse_number<std::uint16_t>(text)) return *port;
  throw UsageError{"the port is not a number from 0 to 65535", Fix{"give one such as 8080"}};
}

std::string HostAndPort::text() const { return Endpoint{host, port}.text(); }

ListenAddress::ListenAddress(HostAndPort where) : where_{std::move(where)} {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const std::string port = std::to_string(where_.port);
  if (const int code = getaddrinfo(where_.host.c_str(), port.c_str(), &hints, &first); code != 0) {
    throw Error{fmt::format("cannot listen on {}: {}", where_.text(), gai_strerror(code)),
                Fix{"listen on a name or an address of this machine"}};
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner{first, freeaddrinfo};
  // Prefer IPv4, which every client can reach.
  const addrinfo* chosen = first;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = first;
  size_ = chosen->ai_addrlen;
  std::memcpy(&address_, chosen->ai_addr, size_);
}

bool ListenAddress::is_loopback() const {
  return address_.ss_family == AF_INET
             ? is_loopback_address(reinterpret_cast<const sockaddr_in*>(&address_)->sin_addr)
             : is_loopback_address(reinterpret_cast<const sockaddr_in6*>(&address_)->sin6_addr);
}

ListenAddress::Bound ListenAddress::listen(const std::string& flag) const {
  File socket = File::adopt(
      ::socket(address_.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "a socket");
  const int on = 1;
  setsockopt(socket.descriptor(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(socket.descriptor(), reinterpret_cast<const sockaddr*>(&address_), size_) != 0 ||
      ::listen(socket.descriptor(), SOMAXCONN) != 0) {
    throw_cannot_listen(where_, flag);
  }
  const std::uint16_t port = port_of(socket);
  return {std::move(socket), {where_.host, port}};
}

}  // namespace tailrace::net
