#include "login/oauth.h"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>

#include "base/digest.h"
#include "base/net/uri_parameters.h"
#include "base/net/url.h"
#include "base/text/text.h"

namespace tailrace {
namespace {

std::optional<WallTime> end_of_grant(const boost::json::object& grant, WallTime asked_at) {
  const auto seconds_at = [&](const char* name) {
    const boost::json::value* given = grant.if_contains(name);
    // Some servers send the number as a string.
    const std::string text = given == nullptr || given->is_string()
                                 ? string_at(grant, name)
                                 : boost::json::serialize(*given);
    return std::chrono::seconds{parse_number<std::uint32_t>(text).value_or(0)};
  };
  if (const auto left = seconds_at("expires_in"); left.count() != 0) return asked_at + left;
  // Azure's App Service gives only this.
  if (const auto end = seconds_at("expires_on"); end.count() != 0) return WallTime{end};
  return std::nullopt;
}

}  // namespace

BearerToken fetch_oauth_token(const OAuthClient& client, const std::stop_token& stop) {
  LoginRequest request{.action = "get a token from " + client.token_url,
                       .http = HttpRequest{.method = "POST", .url = client.token_url},
                       .tls = client.tls,
                       .secrets = {client.secret},
                       .fix = client.if_refused};
  Form form{{"grant_type", client.grant_type}};
  if (!client.assertion_file.empty()) {
    request.secrets.push_back(read_token_file(client.assertion_file));
    form.insert(form.end(), {{"client_id", client.id},
                             {"client_assertion_type",
                              "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
                             {"client_assertion", request.secrets.back()}});
  } else if (client.uses_basic) {
    request.secrets.push_back(
        to_base64(percent_encode(client.id) + ":" + percent_encode(client.secret)));
    request.http.headers["authorization"] = "Basic " + request.secrets.back();
  } else {
    form.insert(form.end(), {{"client_id", client.id}, {"client_secret", client.secret}});
  }
  form.emplace_back("scope", client.scope);
  const std::string body = encode_form(form);
  request.http.body = body;
  request.http.headers["accept"] = "application/json";
  request.http.headers["content-type"] = "application/x-www-form-urlencoded";
  request.http.timeout = std::chrono::seconds{10};
  return fetch_bearer_token(request, stop);
}

BearerToken fetch_bearer_token(const LoginRequest& request, const std::stop_token& stop) {
  const WallTime asked_at = std::chrono::system_clock::now();
  const boost::json::object grant = json_object_in(request.call(stop));
  BearerToken token{string_at(grant, "access_token"), end_of_grant(grant, asked_at)};
  if (is_header_word(token.text)) return token;
  throw Error{fmt::format("cannot {}: the answer has no access_token", request.action),
              request.fix};
}

BearerTokens oauth_tokens(const OAuthClient& client) {
  const TlsSettings& tls = client.tls;
  return BearerTokens::shared(
      {client.token_url, client.id, client.secret, client.assertion_file, client.scope,
       client.grant_type, client.uses_basic ? "basic" : "form", tls.ca_file, tls.ca,
       tls.certificate, tls.key, tls.skips_verification ? "unverified" : "verified",
       client.if_refused.text},
      [client](const std::stop_token& stop) { return fetch_oauth_token(client, stop); });
}

}  // namespace tailrace
