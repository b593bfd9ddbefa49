#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/net/url.h"

namespace tailrace::mysql {

// Logs in to RDS or Aurora with a token that this machine's AWS keys have signed. Copies share
// those keys, and may be used from any thread.
class RdsLogin {
 public:
  // Takes its parameters from `url`; nothing without auth=rds-iam. `role` reads like "the target
  // URL". Sends nothing. Throws UsageError.
  [[nodiscard]] static std::optional<RdsLogin> take(Url& url, const std::string& role);

  // A new one for each connection. Throws as AwsKeys does.
  [[nodiscard]] std::string token(const std::stop_token& stop) const;

  friend bool operator==(const RdsLogin& a, const RdsLogin& b) {
    return a.spelling_ == b.spelling_;
  }

 private:
  struct Signer;

  std::string spelling_;
  std::shared_ptr<const Signer> signer_;
};

// Empty unless the host is one of RDS's own names.
[[nodiscard]] std::string region_of_rds_host(std::string_view host);

}  // namespace tailrace::mysql
