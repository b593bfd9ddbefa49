#include "login/aws/login.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "login/aws/chain.h"
#include "login/aws/profile.h"
#include "login/aws/sigv4.h"
#include "login/aws/sts.h"

namespace tailrace {

AwsKeys aws_keys(const AwsLogin& login) {
  if (login.keys && login.roles.empty()) return AwsKeys{login.keys};
  const Credentials given = login.keys.value_or(Credentials{});
  std::vector<std::string> all{given.key_id, given.secret, given.session_token, login.region};
  if (!login.roles.empty()) all.push_back(login.sts_endpoint);
  for (const AwsRole& role : login.roles) {
    all.insert(all.end(), {role.arn, role.external_id, role.session_name, role.duration_seconds});
  }
  return AwsKeys::shared(all, [login](const std::stop_token& stop) {
    Credentials keys = login.keys ? *login.keys : find_implicit_credentials(login.region, stop);
    for (const AwsRole& role : login.roles) {
      keys = Sts::near(login.region, login.sts_endpoint).assume_role(role, keys, stop);
    }
    return keys;
  });
}

std::vector<AwsRole> parse_roles(std::string_view list, std::string_view place) {
  constexpr std::string_view id_option = "external_id=";
  std::vector<AwsRole> roles;
  for (const std::string_view entry : split(list, ',')) {
    const auto [arn, option] = cut(trim(entry), ';');
    if (option && !option->starts_with(id_option)) {
      throw UsageError{fmt::format("{} has something other than external_id after a ;", place),
                       Fix{"write it like ARN;external_id=ID,NEXT_ARN"}};
    }
    roles.push_back({.arn = std::string{arn},
                     .external_id = std::string{option ? option->substr(id_option.size()) : ""}});
    check_role(roles.back(), place);
  }
  return roles;
}

void check_role(const AwsRole& role, std::string_view place) {
  const auto require = [&](bool holds, std::string_view what, const char* fix) {
    if (!holds) throw UsageError{fmt::format("{}{} is not valid", what, place), Fix{fix}};
  };
  require(role.arn.starts_with("arn:") && is_made_of(role.arn, "_+=,.@-:/"), "",
          "give a role's ARN, like arn:aws:iam::123456789012:role/feeds");
  const std::string& name = role.session_name;
  require(name.size() >= 2 && name.size() <= 64 && is_made_of(name, "_+=,.@-"),
          "the session name for ", "use 2 to 64 letters, digits and _+=,.@-");
  require(is_made_of(role.external_id, "_+=,.@-:/"), "the external id for ",
          "use letters, digits and _+=,.@-:/");
  require(role.duration_seconds.empty() || all_digits(role.duration_seconds), "the duration for ",
          "give seconds, from 900");
}

std::string default_aws_region() {
  std::string region = environment_variable("AWS_REGION");
  if (region.empty()) region = environment_variable("AWS_DEFAULT_REGION");
  if (region.empty()) region = AwsProfile::chosen().word("region");
  if (is_made_of(region, "-_")) return lower_case(region);
  throw UsageError{"AWS_REGION, or the AWS profile's region, is not valid",
                   Fix{"write it like eu-west-1"}};
}

std::string rds_token(const RdsAccount& account, const Credentials& keys, WallTime now) {
  const std::string host = Endpoint{lower_case(account.host), account.port}.text();
  return host + "/?" +
         presigned_query(host, {{"Action", "connect"}, {"DBUser", account.user}}, keys,
                         {"rds-db", account.region}, now);
}

BearerToken msk_token(const std::string& region, const Credentials& keys, WallTime now) {
  const std::string host = fmt::format("kafka.{}.amazonaws.com", region);
  const std::string query = presigned_query(host, {{"Action", "kafka-cluster:Connect"}}, keys,
                                            {"kafka-cluster", region}, now);
  std::string text = to_base64(fmt::format("https://{}/?{}&User-Agent=tailrace", host, query));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  const WallTime end = std::chrono::floor<std::chrono::seconds>(now) + presigned_lifetime;
  return {std::move(text), std::min(end, keys.expiration.value_or(end))};
}

}  // namespace tailrace
