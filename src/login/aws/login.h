#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "login/aws/credentials.h"
#include "login/oauth.h"
#include "login/token_cache.h"

namespace tailrace {

struct AwsRole {
  std::string arn;
  std::string external_id;
  // It stays the same: MSK refuses a connection whose principal changes.
  std::string session_name = "tailrace";
  std::string duration_seconds;  // Empty for STS's default, an hour.
};

// Who to be at AWS.
struct AwsLogin {
  std::optional<Credentials> keys;  // Without them, this machine's, found as AWS's tools do.
  std::vector<AwsRole> roles;       // Each is assumed with the keys of the one before.
  std::string region;               // STS's, unless the environment names one.
  std::string sts_endpoint;         // For a store that is its own STS, as MinIO is.
};

using AwsKeys = TokenCache<Credentials>;

// Asks for nothing until it is used. Hold on to it: logins share their keys only while one is held.
[[nodiscard]] AwsKeys aws_keys(const AwsLogin& login);

// Both throw UsageError. `place` reads like "ASSUME_ROLE in the sink URI", and the list like
// `ARN[;external_id=ID],...`.
[[nodiscard]] std::vector<AwsRole> parse_roles(std::string_view list, std::string_view place);
void check_role(const AwsRole& role, std::string_view place);

// AWS_REGION, AWS_DEFAULT_REGION or the profile's region. Empty if there is none. Throws Error.
[[nodiscard]] std::string default_aws_region();

// These two send nothing. A token is valid for 15 minutes, or until `keys` expire.
struct RdsAccount {
  std::string host;
  std::uint16_t port = 3306;
  std::string user;
  std::string region;
};
[[nodiscard]] std::string rds_token(const RdsAccount& account, const Credentials& keys,
                                    WallTime now);
[[nodiscard]] BearerToken msk_token(const std::string& region, const Credentials& keys,
                                    WallTime now);

}  // namespace tailrace
