#pragma once

#include <string>

#include "server/config.h"
#include "server/http/exchange.h"

namespace tailrace {

// Access control for HTTP requests. The checks throw http::Refusal.
class Guards {
 public:
  // Throws UsageError if anyone on the network could manage jobs, unless that was asked for.
  Guards(const ServerConfig& config, bool is_loopback);

  // For every request. Stops DNS rebinding, by which a web page could reach loopback.
  void check_host(const http::Request& request) const;
  // For all but the probes and the page's files.
  void check_caller(const http::Request& request) const;

 private:
  void check_token(const http::Request& request) const;

  bool is_loopback_;
  bool is_open_;  // To any page and under any name, as cdc-funnel was.
  std::string own_host_;
  std::string token_;
};

}  // namespace tailrace
