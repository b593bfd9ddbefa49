#include "connectors/mysql/client/rds_login.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text/text.h"
#include "login/aws/login.h"

namespace tailrace::mysql {
namespace {

bool is_region_name(std::string_view text) {
  return !text.empty() &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

// The host and port that RDS knows itself by.
Url signed_endpoint(Url& url, const std::string& role) {
  const std::optional<std::string> given = url.take("rds-endpoint");
  if (!given) return url;
  try {
    Url endpoint = parse_url("mysql://" + *given, role);
    if (!endpoint.host.empty() && given->find_first_of("@/?") == std::string::npos) return endpoint;
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): the error below says more.
  }
  throw UsageError{role + " has a wrong value for rds-endpoint",
                   Fix{"give HOST or HOST:PORT, as RDS shows them"}};
}

std::string region_for(Url& url, const std::string& host, const std::string& role) {
  std::string region = url.take("aws-region").value_or(region_of_rds_host(host));
  if (region.empty()) region = default_aws_region();
  if (is_region_name(region)) return region;
  throw UsageError{role + " has auth=rds-iam, but no valid region to sign for",
                   Fix{"add aws-region=REGION, such as us-east-1; behind a tunnel or an alias, "
                       "add rds-endpoint=HOST:PORT with RDS's own name"}};
}

}  // namespace

struct RdsLogin::Signer {
  RdsAccount account;
  AwsKeys keys;
};

// NAME.ID.REGION.rds.amazonaws.com; in China also NAME.ID.rds.REGION.amazonaws.com.cn.
std::string region_of_rds_host(std::string_view host) {
  const std::string name = lower_case(host);
  const std::vector<std::string_view> labels = split(name, '.');
  const auto domain = std::ranges::find(labels, "amazonaws");
  if (domain == labels.end() || domain - labels.begin() < 3) return "";
  if (domain[-1] == "rds") return std::string{domain[-2]};
  return domain[-2] == "rds" ? std::string{domain[-1]} : "";
}

std::optional<RdsLogin> RdsLogin::take(Url& url, const std::string& role) {
  const std::string auth = lower_case(url.take("auth").value_or("password"));
  if (auth == "password") {
    for (const char* name : {"aws-region", "aws-assume-role", "rds-endpoint"}) {
      if (!url.parameters.contains(name)) continue;
      throw UsageError{fmt::format("{} has {}, which only an IAM login uses", role, name),
                       Fix{"add auth=rds-iam, or leave it out"}};
    }
    return std::nullopt;
  }
  if (auth != "rds-iam") {
    throw UsageError{role + " has a wrong value for auth", Fix{"give password or rds-iam"}};
  }
  if (url.user.empty() || url.password) {
    throw UsageError{role + " has auth=rds-iam, so it needs a user and no password",
                     Fix{"write it as mysql://user@host:3306/database?auth=rds-iam"}};
  }
  const Url endpoint = signed_endpoint(url, role);
  const RdsAccount account{lower_case(endpoint.host), endpoint.port.value_or(3306), url.user,
                           region_for(url, endpoint.host, role)};
  const std::optional<std::string> roles = url.take("aws-assume-role");
  AwsLogin aws{.region = account.region};
  if (roles) aws.roles = parse_roles(*roles, "aws-assume-role in " + role);

  RdsLogin login;
  login.spelling_ =
      fmt::format("{} {} {} {}", account.host, account.port, account.region, roles.value_or(""));
  login.signer_ = std::make_shared<const Signer>(Signer{account, aws_keys(aws)});
  return login;
}

std::string RdsLogin::token(const std::stop_token& stop) const {
  const Credentials keys = signer_->keys.current(stop);
  return rds_token(signer_->account, keys, std::chrono::system_clock::now());
}

}  // namespace tailrace::mysql
