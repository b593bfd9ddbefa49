#include "connectors/kafka/client/token_login.h"

#include <algorithm>

#include "base/digest.h"
#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "base/text/utf8.h"
#include "login/aws/login.h"

namespace tailrace::kafka {
namespace {

std::string take_required(Url& url, const std::string& name) {
  std::string value = url.take(name).value_or("");
  if (!value.empty()) return value;
  throw UsageError{"sasl_mechanism=OAUTHBEARER needs " + name,
                   Fix{"give sasl_client_id, sasl_client_secret and sasl_token_url"}};
}

std::string decoded(const std::string& name, std::string_view text) {
  // A secret of letters and digits passes for base64, but seldom for that of a text.
  std::optional<std::string> plain = from_base64(text);
  if (plain && is_utf8(*plain)) return std::move(*plain);
  throw UsageError{name + " is not in base64",
                   Fix{"give it as `printf %s TEXT | base64 -w0` does"}};
}

// RFC 7628, section 3.1, allows only letters in a name.
std::vector<std::string> extensions_in(std::string_view list) {
  std::vector<std::string> words;
  if (list.empty()) return words;
  for (const std::string_view extension : split(list, ',')) {
    const auto [name, value] = cut(trim(extension), '=');
    const bool is_word = !name.empty() && std::ranges::all_of(name, [](char c) {
      return is_alphanumeric(c) && (c < '0' || c > '9');
    });
    if (!is_word || name == "auth" || !is_header_word(value.value_or(""))) {
      throw UsageError{"sasl_extensions is not a list of names and values",
                       Fix{"write it like logicalCluster=lkc-1,identityPoolId=pool-2"}};
    }
    words.emplace_back(name);
    words.emplace_back(value.value_or(""));
  }
  return words;
}

std::string take_region(Url& url) {
  std::string region = url.take("sasl_aws_region").value_or("");
  if (region.empty()) region = region_of_broker(url.host).value_or("");
  if (region.empty()) region = default_aws_region();
  if (!region.empty() && is_made_of(region, "-")) return region;
  throw UsageError{"sasl_mechanism=AWS_MSK_IAM needs the cluster's region",
                   Fix{"give it like sasl_aws_region=us-east-1"}};
}

std::vector<AwsRole> take_role(Url& url) {
  const auto arn = url.take("sasl_aws_iam_role_arn");
  const auto session_name = url.take("sasl_aws_iam_session_name");
  const auto external_id = url.take("sasl_aws_iam_external_id");
  if (!arn && !session_name && !external_id) return {};
  if (!arn) {
    throw UsageError{"a session name or an external id needs sasl_aws_iam_role_arn",
                     Fix{"give the role, or leave them out"}};
  }
  AwsRole role{.arn = *arn, .external_id = external_id.value_or("")};
  role.session_name = session_name.value_or(role.session_name);
  check_role(role, "sasl_aws_iam_role_arn");
  return {role};
}

}  // namespace

TokenLogin take_oidc_login(Url& url) {
  OAuthClient client{.uses_basic = true};
  client.id = take_required(url, "sasl_client_id");
  client.secret = decoded("sasl_client_secret", take_required(url, "sasl_client_secret"));
  client.token_url = checked_login_url(take_required(url, "sasl_token_url"), "sasl_token_url");
  client.tls.ca = decoded("sasl_token_ca_cert", url.take("sasl_token_ca_cert").value_or(""));
  client.scope = url.take("sasl_scopes").value_or("");
  client.grant_type = url.take("sasl_grant_type").value_or(client.grant_type);
  client.if_refused = {"check the client's id, its secret and its scopes, and the token URL"};

  const BearerTokens tokens = oauth_tokens(client);
  TokenLogin login;
  login.current = [tokens](const std::stop_token& stop) { return tokens.current(stop); };
  login.discard = [tokens](const BearerToken& refused, const std::stop_token& stop) {
    std::ignore = tokens.renew(refused, stop);
  };
  login.extensions = extensions_in(url.take("sasl_extensions").value_or(""));
  login.if_refused = {
      "check that the brokers trust this token's issuer, audience and scopes, and whether they "
      "need SASL extensions"};
  return login;
}

TokenLogin take_msk_login(Url& url) {
  AwsLogin aws;
  aws.region = take_region(url);
  aws.roles = take_role(url);
  TokenLogin login;
  login.current = [region = aws.region, keys = aws_keys(aws)](const std::stop_token& stop) {
    const Credentials signing = keys.current(stop);
    return msk_token(region, signing, std::chrono::system_clock::now());
  };
  login.if_refused = {"check the region, and that the IAM policy allows kafka-cluster:Connect"};
  return login;
}

// Such as b-1.shop.a1b2c3.c2.kafka.eu-west-1.amazonaws.com.
std::optional<std::string> region_of_broker(std::string_view host) {
  const std::string name = lower_case(host);
  const std::vector<std::string_view> labels = split(name, '.');
  for (std::size_t i = 0; i + 2 < labels.size(); ++i) {
    if ((labels[i] == "kafka" || labels[i] == "kafka-serverless") && labels[i + 2] == "amazonaws")
      return std::string{labels[i + 1]};
  }
  return std::nullopt;
}

}  // namespace tailrace::kafka
