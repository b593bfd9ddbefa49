#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/workers/wait.h"

namespace tailrace::maxscale {

// `maxscale://user:password@host:4001/db?uuid=U&merge-wait=100ms&timeout=10s`
struct Address {
  std::string host;
  std::uint16_t port = 4001;
  std::string user;
  std::string password;
  std::string database;
  std::string uuid = "tailrace";
  // How long a record waits for earlier ones from tables that are quiet.
  Duration merge_wait = std::chrono::milliseconds{100};
  Duration timeout = std::chrono::seconds{10};  // Of connecting, and of each reply.

  // Throws UsageError, which quotes no secret.
  [[nodiscard]] static Address parse(std::string_view text);
  [[nodiscard]] std::string name() const;
};

[[nodiscard]] bool is_url(std::string_view text);

}  // namespace tailrace::maxscale
