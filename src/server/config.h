#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/log.h"
#include "jobs/service.h"
#include "server/http/address.h"

namespace tailrace {

// docs/server.md describes each setting.
struct ServerConfig {
  ServiceOptions service;
  http::HostAndPort listen;
  std::string store = "tailrace.db";
  std::string token;  // Empty for none.
  bool insecure = false;
  std::string tls_cert;  // Both or neither.
  std::string tls_key;
  log::Format log_format = log::Format::text;
};

// Values as typed, by the key that the file has for them, such as `tls.cert`.
using ConfigFlags = std::map<std::string, std::string>;

// The file, or TAILRACE_CONFIG's; then the environment over it, and the flags over that. Throws
// Error, which says where the wrong value is and quotes no secret.
[[nodiscard]] ServerConfig load_config(const std::optional<std::string>& file,
                                       const ConfigFlags& flags);

// A line for each setting, without secrets.
[[nodiscard]] std::string describe(const ServerConfig& config);

}  // namespace tailrace
