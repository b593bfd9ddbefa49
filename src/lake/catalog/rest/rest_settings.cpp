#include "lake/catalog/rest/rest_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>
#include <vector>

#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/storage/s3/s3_settings.h"
#include "connectors/storage/store_address.h"
#include "lake/catalog/store_files.h"

namespace tailrace::lake {
namespace {

std::vector<std::string> rest_parameters() {
  std::vector<std::string> names{"warehouse",     "prefix",        "location",          "token",
                                 "client_id",     "client_secret", "token_url",         "scope",
                                 "sigv4_service", "sigv4_region",  "vended_credentials"};
  names.insert(names.end(), tls_parameters.begin(), tls_parameters.end());
  std::ranges::move(s3_parameters(), std::back_inserter(names));
  return names;
}

std::vector<std::string> rest_secrets() {
  std::vector<std::string> names = s3_secret_parameters;
  names.insert(names.end(), {"token", "client_secret", "client_key"});
  return names;
}

// Messages show the path and the plain parameters, so a slip must not move a secret into them.
void refuse_misplaced_secrets(const Url& url) {
  if (!url.user.empty() || url.password) {
    throw UsageError{"a catalog's URI cannot have a user or a password",
                     Fix{"use token, or client_id and client_secret, as parameters"}};
  }
  if (url.path.find_first_of("=&") != std::string::npos) {
    throw UsageError{"the sink URI has parameters in its path", Fix{"start them with ?"}};
  }
  const std::vector<std::string> secrets = rest_secrets();
  for (const auto& [name, value] : url.parameters) {
    if (std::ranges::count(secrets, name) == 0 && has_secret_parameter(value)) {
      throw UsageError{fmt::format("the sink URI's {} has another parameter inside it", name),
                       Fix{"put & between parameters"}};
    }
  }
}

// In one spelling.
Url plain_endpoint(Url url, std::string scheme) {
  url.scheme = std::move(scheme);
  url.host = lower_case(url.host);
  if (url.port == (url.scheme == "http" ? 80 : 443)) url.port.reset();
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

// Only for Amazon's own catalogs, reached with encryption.
std::optional<SigningScope> amazon_scope(const Url& endpoint) {
  constexpr std::size_t max_host_bytes = 253;
  static const std::regex hosts{
      R"((glue|s3tables)(?:-fips)?\.([a-z]{2,4}(?:-[a-z]+){1,2}-[0-9]{1,2}))"
      R"(\.amazonaws\.com(?:\.cn)?)"};
  std::smatch parts;
  if (endpoint.scheme != "https" || endpoint.port || endpoint.host.size() > max_host_bytes ||
      !std::regex_match(endpoint.host, parts, hosts)) {
    return std::nullopt;
  }
  return SigningScope{.service = parts[1], .region = parts[2]};
}

std::optional<SigningScope> take_signing(Url& url, const std::optional<SigningScope>& amazon) {
  SigningScope scope = amazon.value_or(SigningScope{});
  scope.service = url.take("sigv4_service").value_or(scope.service);
  scope.region = url.take("sigv4_region").value_or(scope.region);
  if (scope.service.empty() && scope.region.empty()) return std::nullopt;
  if (scope.service.empty() || !is_made_of(scope.service + scope.region, "-_")) {
    throw UsageError{"sigv4_service or sigv4_region in the sink URI is missing or not valid",
                     Fix{"write them like sigv4_service=glue&sigv4_region=eu-west-1"}};
  }
  // The tables' buckets are most likely in the catalog's region, and the other way round.
  const std::string& bucket_region =
      url.parameters.try_emplace("AWS_REGION", scope.region.empty() ? "us-east-1" : scope.region)
          .first->second;
  if (scope.region.empty()) scope.region = bucket_region;
  return scope;
}

std::optional<OAuthClient> take_oauth(Url& url, const RestSettings& catalog) {
  const auto token_url = url.take("token_url");
  const auto scope = url.take("scope");
  const auto id = url.take("client_id");
  const auto secret = url.take("client_secret");
  if (!token_url && !scope && !id && !secret) return std::nullopt;
  if (id.value_or("").empty() || secret.value_or("").empty()) {
    throw UsageError{"OAuth2 needs both client_id and client_secret in the sink URI",
                     Fix{"give both, or leave out token_url and scope too"}};
  }
  return OAuthClient{
      .token_url = token_url ? checked_login_url(*token_url, "token_url in the sink URI")
                             : catalog.url + "/v1/oauth/tokens",
      .id = id.value_or(""),
      .secret = secret.value_or(""),
      .scope = scope.value_or("catalog"),
      .tls = catalog.tls,
      .if_refused = Fix{"check client_id, client_secret, scope and token_url in the sink URI"}};
}

std::string take_token(Url& url) {
  const std::optional<std::string> token = url.take("token");
  if (token && !is_header_word(*token)) {
    throw UsageError{
        "the token in the sink URI is empty, or holds a space, a control character "
        "or one that is not ASCII",
        Fix{"copy it again, without the word Bearer"}};
  }
  return token.value_or("");
}

std::string take_location(Url& url) {
  const std::optional<std::string> location = url.take("location");
  if (!location) return "";
  if (!location->starts_with("s3://") && !location->starts_with("file:///")) {
    throw UsageError{"location in the sink URI is not valid",
                     Fix{"write it like s3://bucket/prefix or file:///folder"}};
  }
  return checked_location(*location);
}

// Checks S3's parameters, for any bucket. Gives the endpoint that `serve` has to allow.
std::optional<std::string> read_s3_parameters(RestSettings& settings) {
  Url any{.scheme = "s3", .host = "bucket", .parameters = settings.s3.parameters};
  settings.has_aws_login =
      any.parameters.contains("AUTH") || any.parameters.contains("ASSUME_ROLE") ||
      std::ranges::any_of(s3_secret_parameters,
                          [&](const std::string& name) { return any.parameters.contains(name); });
  // Vended credentials go with the endpoint and the encryption of the URI too.
  if (!settings.has_aws_login) any.parameters["AUTH"] = "implicit";
  S3Settings s3 = take_s3_settings(any, {});
  if (!settings.has_aws_login) return std::nullopt;
  settings.aws = s3.login;
  s3.bucket_url = s3.endpoint;
  s3.bucket_url.insert(s3.bucket_url.find("://") + 3, "*.");
  return address_of_bucket(any, s3).implicit_auth_endpoint;
}

void check_one_login(const RestSettings& settings) {
  if (int{!settings.token.empty()} + int{settings.oauth.has_value()} +
          int{settings.signing.has_value()} >
      1) {
    throw UsageError{
        "the sink URI has more than one way to log in to the catalog",
        Fix{"keep one of token, client_secret and SigV4, which Amazon's catalogs use"}};
  }
  if (settings.signing && !settings.has_aws_login) {
    throw UsageError{"the sink URI has no credentials to sign the catalog's requests with",
                     Fix{"add AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AUTH=implicit"}};
  }
}

std::string identity_of(Url endpoint, const RestSettings& settings) {
  if (endpoint.host == "127.0.0.1" || endpoint.host == "::1") endpoint.host = "localhost";
  std::string identity = "rest://" + without_scheme(endpoint);
  if (!settings.warehouse.empty())
    identity += " warehouse " + percent_encode(settings.warehouse, ":/");
  if (!settings.prefix.empty()) identity += " prefix " + percent_encode(settings.prefix, ":/");
  return identity;
}

}  // namespace

RestSettings RestSettings::of(Url url) {
  if (url.host.empty()) {
    throw UsageError{"the sink URI names no catalog",
                     Fix{"write it like iceberg+https://host/path?warehouse=name"}};
  }
  refuse_unknown_parameters(url, rest_parameters(), "Iceberg catalog");
  refuse_misplaced_secrets(url);
  const Url endpoint = plain_endpoint(url, url.scheme.ends_with("https") ? "https" : "http");
  const std::optional<SigningScope> amazon = amazon_scope(endpoint);

  RestSettings settings;
  settings.url = endpoint.scheme + "://" + without_scheme(endpoint);
  settings.sink.redacted = redacted_uri(url, rest_secrets());
  settings.warehouse = url.take("warehouse").value_or("");
  settings.prefix = url.take("prefix").value_or("");
  settings.sink.identity = identity_of(endpoint, settings);
  settings.location = take_location(url);
  settings.tls = take_tls(url);
  settings.token = take_token(url);
  settings.oauth = take_oauth(url, settings);
  settings.signing = take_signing(url, amazon);
  const bool says_vending = url.parameters.contains("vended_credentials");
  settings.wants_vending = take_flag(url, "vended_credentials");
  settings.s3.parameters = std::move(url.parameters);

  std::vector<std::string> signed_for;
  if (auto store = read_s3_parameters(settings)) signed_for.push_back(std::move(*store));
  check_one_login(settings);
  if (!says_vending) settings.wants_vending = !settings.has_aws_login;
  if (settings.signing && !settings.aws.keys && !amazon) signed_for.push_back(settings.url);
  if (!signed_for.empty()) settings.sink.implicit_auth_endpoint = join(signed_for, ", ");
  return settings;
}

}  // namespace tailrace::lake
