#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "base/net/url.h"

namespace tailrace::etcd {

// `etcd://user:password@host:2379,host:2379/prefix?...`, or `etcds://` for TLS.
struct Address {
  bool is_encrypted = false;
  std::vector<Endpoint> endpoints;
  std::string user;
  std::string password;
  std::string prefix;  // Of every key. It begins and ends with a slash.
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  std::chrono::seconds lease{5};  // How long a silent node keeps its jobs.

  [[nodiscard]] static bool is_url(std::string_view text);
  // Throws UsageError.
  [[nodiscard]] static Address parse(std::string_view text);
  // For messages; holds no secret.
  [[nodiscard]] std::string name() const;
};

}  // namespace tailrace::etcd
