#include "compat/maxscale/link.h"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "base/digest.h"
#include "base/error.h"
#include "base/net/keep_alive.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::maxscale {
namespace {

constexpr std::size_t max_reply_bytes = 4 << 10;
constexpr std::chrono::seconds longest_silence{30};

[[noreturn]] void throw_unreachable(const Address& address, std::string_view why) {
  throw TransientError{fmt::format("cannot reach MaxScale at {}: {}", address.name(), why),
                       Fix{"check that it is running, and that this is its CDC listener's port"}};
}

bool await(Poller& poller, int socket, short events, Deadline deadline) {
  std::array awaited{pollfd{.fd = socket, .events = events}};
  while (awaited[0].revents == 0 && Steady::now() < deadline) poller.wait(awaited, deadline);
  return awaited[0].revents != 0;
}

File connect_to(const Address& address, Poller& poller) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found)) {
    throw_unreachable(address, gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner{found, freeaddrinfo};
  int error = 0;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    const int descriptor = socket(each->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0 && (error = errno) == EAFNOSUPPORT) continue;
    File socket = File::adopt(descriptor, "a socket");
    error = connect(descriptor, each->ai_addr, each->ai_addrlen) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
      error = ETIMEDOUT;
      socklen_t size = sizeof error;
      if (await(poller, descriptor, POLLOUT, Steady::now() + address.timeout)) {
        getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &size);
      }
    }
    if (error != 0) continue;
    // The protocol has no heartbeat, so only TCP can tell a dead peer from a quiet table.
    keep_alive(descriptor, longest_silence);
    return socket;
  }
  throw_unreachable(address, std::system_category().message(error));
}

// The user, a colon and SHA1(password), all in hex.
std::string login_of(const Address& address) {
  return to_hex(address.user + ":" + sha1(address.password));
}

}  // namespace

Poller::Poller(std::stop_token stop)
    : alarm_{File::adopt(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "an eventfd")},
      stop_{std::move(stop)},
      wake_at_stop_{stop_, [this] { wake(); }} {}

void Poller::wake() const { eventfd_write(alarm_.descriptor(), 1); }

bool Poller::wait(std::span<pollfd> sockets, Deadline deadline) {
  if (stop_.stop_requested()) throw Stopped{};
  std::vector<pollfd> all{sockets.begin(), sockets.end()};
  all.push_back({.fd = alarm_.descriptor(), .events = POLLIN});
  const Deadline now = Steady::now();
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
      std::clamp(deadline, now, now + std::chrono::hours{1}) - now);
  poll(all.data(), all.size(), static_cast<int>(wait.count()));
  std::copy_n(all.begin(), sockets.size(), sockets.begin());
  if (stop_.stop_requested()) throw Stopped{};
  eventfd_t ignored = 0;
  return all.back().revents == 0 || eventfd_read(alarm_.descriptor(), &ignored) != 0;
}

Link::Link(const Address& address, Poller& poller)
    : address_{address}, poller_{poller}, socket_{connect_to(address, poller)} {
  const std::string answer = ask(login_of(address), "the login");
  if (!answer.starts_with("OK")) {
    // Only the protocol's own errors are quoted: an echo would hold the password's hash.
    if (!answer.starts_with("ERR")) throw_unreachable(address, "it answers in another protocol");
    if (answer.starts_with("ERROR: Too many")) throw_unreachable(address, "it is full");
    throw Error{fmt::format("MaxScale at {} refused the login of {}: {}", address.name(),
                            address.user, quoted_excerpt(answer)),
                Fix{"check the user and the password against its cdcusers file"}};
  }
  const std::string reply =
      ask(fmt::format("REGISTER UUID={}, TYPE=JSON", address.uuid), "REGISTER");
  if (reply.starts_with("OK")) return;
  throw Error{
      fmt::format("MaxScale at {} refused REGISTER: {}", address.name(), quoted_excerpt(reply)),
      Fix{"check the source's uuid"}};
}

std::string Link::ask(std::string_view message, std::string_view what) {
  send(message);
  for (const Deadline deadline = Steady::now() + address_.timeout;;) {
    if (const auto line = next_line()) return std::string{*line};
    if (rest().size() > max_reply_bytes || !await(poller_, descriptor(), POLLIN, deadline)) {
      throw_unreachable(address_, fmt::format("it does not answer {}", what));
    }
    if (receive()) continue;
    if (rest().starts_with("ERR")) return std::string{rest()};
    throw_unreachable(address_, fmt::format("it closed the connection after {}", what));
  }
}

void Link::send(std::string_view message) {
  if (::send(descriptor(), message.data(), message.size(), MSG_NOSIGNAL) != std::ssize(message)) {
    throw_unreachable(address_, "the connection was cut");
  }
}

bool Link::receive() {
  input_.erase(0, taken_);
  searched_ -= std::exchange(taken_, 0);
  if (input_.size() > max_line_bytes) {
    throw Error{fmt::format("MaxScale at {} sent a line of over {} MiB", address_.name(),
                            max_line_bytes >> 20),
                Fix{"read this table from the binlog itself, with a mysql:// source"}};
  }
  std::array<char, 32 << 10> bytes;
  const long size = recv(descriptor(), bytes.data(), bytes.size(), 0);
  if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
  input_.append(bytes.data(), static_cast<std::size_t>(size));
  return true;
}

// Some replies end in a second newline, or in a NUL after it.
std::optional<std::string_view> Link::next_line() {
  constexpr std::string_view filler{"\0\r\n ", 4};
  taken_ = std::min(input_.find_first_not_of(filler, taken_), input_.size());
  const std::size_t end = input_.find('\n', std::max(taken_, searched_));
  searched_ = std::min(end, input_.size());
  if (end == std::string::npos) return std::nullopt;
  const std::size_t start = std::exchange(taken_, end);
  return std::string_view{input_}.substr(start, end - start);
}

}  // namespace tailrace::maxscale
