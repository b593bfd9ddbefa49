#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/io/file.h"

namespace tailrace::net {

struct HostAndPort {
  std::string host = "127.0.0.1";  // An IPv6 address comes without its brackets.
  std::uint16_t port = 8080;       // 0 asks for a free port.

  // `HOST:PORT` or `[::1]:PORT`. These three throw UsageError, which quotes none of the text.
  [[nodiscard]] static HostAndPort parse(std::string_view text);
  [[nodiscard]] static std::string parse_host(std::string_view text);
  [[nodiscard]] static std::uint16_t parse_port(std::string_view text);

  [[nodiscard]] std::string text() const;
};

// A listener's address, looked up once so that we bind the same address that we check.
class ListenAddress {
 public:
  struct Bound {
    File socket;  // Listening and non-blocking.
    HostAndPort where;
  };

  // This and `listen` throw Error.
  explicit ListenAddress(HostAndPort where);

  [[nodiscard]] bool is_loopback() const;
  // `flag` is the one that sets this address, for messages.
  [[nodiscard]] Bound listen(const std::string& flag) const;

 private:
  HostAndPort where_;
  sockaddr_storage address_{};
  socklen_t size_ = 0;
};

}  // namespace tailrace::net
