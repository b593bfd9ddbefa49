#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/net/url.h"
#include "login/oauth.h"

namespace tailrace::kafka {

// Where the tokens for SASL's OAUTHBEARER come from. The calls may come from any thread.
struct TokenLogin {
  std::function<BearerToken(const std::stop_token&)> current;
  // If set, it sees to it that `current` no longer gives this token.
  std::function<void(const BearerToken&, const std::stop_token&)> discard;
  std::vector<std::string> extensions;  // Each name, and then its value.
  Fix if_refused;
};

inline const std::vector<std::string> oidc_parameters{
    "sasl_client_id", "sasl_client_secret", "sasl_token_url", "sasl_token_ca_cert",
    "sasl_scopes",    "sasl_grant_type",    "sasl_extensions"};
inline const std::vector<std::string> msk_parameters{"sasl_aws_region", "sasl_aws_iam_role_arn",
                                                     "sasl_aws_iam_session_name",
                                                     "sasl_aws_iam_external_id"};

// These take those parameters from a sink's URI, and ask for no token yet. They throw UsageError.
[[nodiscard]] TokenLogin take_oidc_login(Url& url);
[[nodiscard]] TokenLogin take_msk_login(Url& url);

// The region in the name of an MSK broker. Nothing for another name.
[[nodiscard]] std::optional<std::string> region_of_broker(std::string_view host);

}  // namespace tailrace::kafka
