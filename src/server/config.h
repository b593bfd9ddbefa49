#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/log.h"
#include "jobs/service.h"
#include "server/net/address.h"
#include "server/streams/stream_request.h"

namespace tailrace {

// docs/server.md describes each setting.
struct ServerConfig {
  ServiceOptions service;
  net::HostAndPort listen;
  std::string store = "tailrace.db";
  std::string token;  // Empty for none.
  bool insecure = false;
  std::string tls_cert;  // Both or neither.
  std::string tls_key;
  log::Format log_format = log::Format::text;
  StreamDefaults streams;
  std::optional<net::HostAndPort> cdc_listen;
  std::string cdc_users = "cdcusers";
  bool names_streamable = false;  // Whether `streamable` was set.
  bool is_funnel = false;         // Replaces cdc-funnel: only streams, open to any page.
};

// Values as typed, by the key that the file has for them, such as `tls.cert`.
using ConfigFlags = std::map<std::string, std::string>;

// Reads `file`, or else TAILRACE_CONFIG, or else, if no source is given, cdc-funnel's file. The
// environment overrides the file, and flags override both. Throws Error, which says where the wrong
// value is and quotes no secret.
[[nodiscard]] ServerConfig load_config(const std::optional<std::string>& file,
                                       const ConfigFlags& flags);

// A line for each setting, without secrets.
[[nodiscard]] std::string describe(const ServerConfig& config);

}  // namespace tailrace
