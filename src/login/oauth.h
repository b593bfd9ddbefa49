#pragma once

#include <optional>
#include <string>

#include "login/login_request.h"
#include "login/token_cache.h"

namespace tailrace {

struct BearerToken {
  std::string text;  // It fits in a header.
  std::optional<WallTime> expiration;

  friend bool operator==(const BearerToken&, const BearerToken&) = default;
};

using BearerTokens = TokenCache<BearerToken>;

// A client that trades its own secret for tokens (RFC 6749, section 4.4).
struct OAuthClient {
  std::string token_url;
  std::string id;
  std::string secret;
  // Stands in for the secret: a JWT that vouches for the client (RFC 7523). It is read each time.
  std::string assertion_file;
  std::string scope;  // Several have spaces between them.
  std::string grant_type = "client_credentials";
  bool uses_basic = false;  // The id and the secret go in a header, and not in the form.
  TlsSettings tls;
  Fix if_refused;
};

// Asks for nothing until it is used. Its calls then throw TransientError for silence, throttling
// and a server's error, and Error for a refusal.
[[nodiscard]] BearerTokens oauth_tokens(const OAuthClient& client);

// These two throw as those calls do. The second sends a request that is answered as OAuth2's are.
[[nodiscard]] BearerToken fetch_oauth_token(const OAuthClient& client, const std::stop_token& stop);
[[nodiscard]] BearerToken fetch_bearer_token(const LoginRequest& request,
                                             const std::stop_token& stop);

}  // namespace tailrace
