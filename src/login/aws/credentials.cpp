#include "login/aws/credentials.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/net/uri_parameters.h"

namespace tailrace {

void check_credentials(const Credentials& credentials) {
  if (credentials.key_id.empty() || credentials.secret.empty()) {
    throw UsageError{
        fmt::format("{} has no {}", credentials.origin,
                    credentials.key_id.empty() ? "AWS_ACCESS_KEY_ID" : "AWS_SECRET_ACCESS_KEY"),
        Fix{"give both the access key id and the secret"}};
  }
  if (!is_header_word(credentials.key_id + credentials.session_token)) {
    throw UsageError{fmt::format("the access key id or session token in {} holds a space, a "
                                 "control character or one that is not ASCII",
                                 credentials.origin),
                     Fix{"copy it again"}};
  }
}

Credentials lent_keys(const std::function<std::string(const char*)>& field, const char* token_name,
                      const std::string& origin) {
  Credentials keys{.key_id = field("AccessKeyId"),
                   .secret = field("SecretAccessKey"),
                   .session_token = field(token_name),
                   .expiration = parse_time(field("Expiration")),
                   .origin = origin};
  if (keys.key_id.empty() || keys.secret.empty() || !keys.expiration) {
    throw TransientError{fmt::format("the answer for {} has no keys, or no expiration", origin),
                         Fix{"check that the address is that service's"}};
  }
  check_credentials(keys);
  return keys;
}

std::string aws_domain(std::string_view region) {
  if (region.starts_with("cn-")) return "amazonaws.com.cn";
  return region.starts_with("eusc-") ? "amazonaws.eu" : "amazonaws.com";
}

}  // namespace tailrace
