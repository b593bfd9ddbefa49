#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "base/text/time_text.h"

namespace tailrace {

struct Credentials {
  std::string key_id;
  std::string secret;
  std::string session_token;  // Or empty.
  std::optional<WallTime> expiration;
  std::string origin;  // For messages, like "the sink URI".

  friend bool operator==(const Credentials&, const Credentials&) = default;
};

// Throws UsageError unless the key id and the secret are both there and can go in a header.
void check_credentials(const Credentials& credentials);

// The first of: the AWS_* variables, and the profile's keys or credential_process in the shared
// files. Throws Error, or what `run_credential_process` does.
[[nodiscard]] Credentials find_implicit_credentials(const std::stop_token& stop);

// When to replace a key or a token that has just been got.
[[nodiscard]] std::optional<WallTime> renewal_time(std::optional<WallTime> expiration);

// The credentials for each request of one client.
class CredentialSource {
 public:
  using Renewal = std::function<Credentials()>;

  // Without `specified`, looks for implicit credentials when first asked. Those that are specified
  // change only by `renewal`.
  CredentialSource(std::optional<Credentials> specified, const std::stop_token& stop,
                   Renewal renewal = {});

  // Renews the credentials before they expire.
  [[nodiscard]] const Credentials& current();
  // For when the server has refused the credentials. Returns whether there are others to try.
  [[nodiscard]] bool renew();

 private:
  void fetch();

  Renewal renewal_;
  std::optional<Credentials> credentials_;
  std::optional<WallTime> renew_at_;
};

// Empty if it is not set.
[[nodiscard]] std::string environment_variable(const char* name);

}  // namespace tailrace
