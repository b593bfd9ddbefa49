#include "lake/catalog/rest/rest_client.h"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <utility>

#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "lake/catalog/members.h"

namespace tailrace::lake {
namespace {

namespace json = boost::json;
using namespace std::chrono_literals;

constexpr std::size_t max_reply_bytes = 256 << 20;
constexpr int max_read_tries = 4;
constexpr Duration read_retrying = 3s;

bool refuses_token(int status) { return status == 401 || status == 419; }

std::string string_at(const json::object& in, std::string_view name) {
  const json::value* value = in.if_contains(name);
  return value != nullptr && value->is_string() ? std::string{value->get_string()} : "";
}

// Iceberg's form, then OAuth2's and Amazon's.
std::string words_of(const json::object& body) {
  const json::value* error = body.if_contains("error");
  const json::object& in = error != nullptr && error->is_object() ? error->get_object() : body;
  std::vector<std::string> parts;
  for (const char* name : {"type", "error", "message", "error_description", "Message"}) {
    if (std::string part = string_at(in, name); !part.empty()) parts.push_back(std::move(part));
  }
  return join(parts, ": ");
}

std::optional<WallTime> token_expiration(const json::object& grant, WallTime asked_at) {
  const json::value* given = member::find(grant, "expires_in");
  if (given == nullptr) return std::nullopt;
  // Some servers send the number as a string.
  const auto seconds = parse_number<std::uint32_t>(
      given->is_string() ? std::string{given->get_string()} : json::serialize(*given));
  if (seconds.value_or(0) == 0) return std::nullopt;
  return asked_at + std::chrono::seconds{seconds.value_or(0)};
}

}  // namespace

RestClient::RestClient(RestSettings settings, const std::stop_token& stop)
    : settings_{std::move(settings)},
      stop_{stop},
      http_{stop, settings_.tls},
      token_{settings_.token},
      aws_{settings_.aws_keys, stop} {}

RestReply RestClient::send(const RestRequest& request) {
  const Deadline deadline = Steady::now() + read_retrying;
  Backoff backoff{50ms, 1s};
  bool has_renewed = false;
  for (int tries = 1;; ++tries) {
    try {
      RestReply reply = send_once(request);
      const bool is_refused =
          refuses_token(reply.status) || (settings_.signing && reply.status == 403);
      if (!is_refused || std::exchange(has_renewed, true) || !renew_login()) return reply;
    } catch (const TransientError&) {
      if (request.body || tries >= max_read_tries || Steady::now() >= deadline) throw;
      sleep_for(backoff.next(), stop_);
    }
  }
}

void RestClient::throw_refusal(const RestRequest& request, const RestReply& reply) const {
  const std::string cause = fmt::format("cannot {}: {}", request.action, reason(reply));
  if (reply.status / 100 == 3) {
    throw Error{cause,
                Fix{"put the catalog's own address in the sink URI: no redirect is followed"}};
  }
  if (refuses_token(reply.status)) {
    throw Error{cause, Fix{settings_.signing ? "check the AWS keys and sigv4_service"
                                             : "check token, or client_id and client_secret, in "
                                               "the sink URI"}};
  }
  if (reply.status == 403) {
    throw Error{cause, Fix{"check the login, and allow it to make namespaces and to make, load and "
                           "update tables"}};
  }
  throw Error{cause,
              Fix{"check the sink URI's path, warehouse and location, and the catalog's log"}};
}

RestReply RestClient::send_once(const RestRequest& request) {
  const std::string body = request.body ? json::serialize(*request.body) : "";
  HttpRequest http{.method = request.body ? "POST" : "GET",
                   .url = settings_.url + request.path,
                   .headers = {{"accept", "application/json"}},
                   .body = body,
                   .timeout = request.silence,
                   .max_answer_bytes = max_reply_bytes};
  if (request.body) http.headers["content-type"] = "application/json";
  if (settings_.wants_vending) http.headers["x-iceberg-access-delegation"] = "vended-credentials";

  const WallTime now = std::chrono::system_clock::now();
  if (settings_.oauth && (token_.empty() || now >= renew_token_at_.value_or(WallTime::max()))) {
    fetch_token();
  }
  if (!token_.empty()) http.headers["authorization"] = "Bearer " + token_;
  if (settings_.signing) {
    signed_with_ = aws_.current();
    sign_request(http, signed_with_, *settings_.signing, now);
  }
  return exchange(request.action, http);
}

RestReply RestClient::exchange(const std::string& action, const HttpRequest& request) {
  const auto failure = [&](std::string_view cause) {
    return fmt::format("cannot {}: {}", action, cause);
  };
  const Fix check_server{"check that the catalog runs, and the address in the sink URI"};
  HttpResponse response;
  try {
    response = http_.send(request);
  } catch (const TransientError& error) {
    throw TransientError{failure(error.what()), check_server};
  } catch (const HttpUntrusted& error) {
    throw Error{failure(error.what()), Fix{"give its authority's certificate in ca_cert"}};
  } catch (const Error& error) {
    throw Error{failure(error.what()), check_server};
  }
  RestReply reply{response.status,
                  response.body.empty() ? json::object{} : member::parse(response.body)};
  const bool is_unclear =
      request.method == "POST" && response.times_sent > 1 && !reply.ok() && reply.status != 409;
  if (reply.status >= 500 || reply.status == 408 || reply.status == 429 || is_unclear) {
    throw TransientError{failure(reason(reply)), check_server};
  }
  return reply;
}

bool RestClient::renew_login() {
  if (settings_.signing) return aws_.renew();
  if (settings_.oauth) fetch_token();
  return settings_.oauth.has_value();
}

void RestClient::fetch_token() {
  const OAuthSettings& oauth = settings_.oauth.value();
  std::string form =
      fmt::format("grant_type=client_credentials&client_id={}&client_secret={}",
                  percent_encode(oauth.client_id), percent_encode(oauth.client_secret));
  if (!oauth.scope.empty()) form += "&scope=" + percent_encode(oauth.scope);
  const std::string action = "get a token from " + oauth.token_url;
  const WallTime asked_at = std::chrono::system_clock::now();
  const RestReply reply =
      exchange(action, {.method = "POST",
                        .url = oauth.token_url,
                        .headers = {{"accept", "application/json"},
                                    {"content-type", "application/x-www-form-urlencoded"}},
                        .body = form,
                        .timeout = 10s});
  const json::object grant = reply.body.value_or(json::object{});
  const std::string token = string_at(grant, "access_token");
  if (!reply.ok() || !is_header_word(token)) {
    throw Error{fmt::format("cannot {}: {}", action,
                            reply.ok() ? "the answer has no access_token" : reason(reply)),
                Fix{"check client_id, client_secret, scope and token_url in the sink URI"}};
  }
  token_ = token;
  renew_token_at_ = renewal_time(token_expiration(grant, asked_at));
}

std::string RestClient::reason(const RestReply& reply) const {
  const std::string secret = settings_.oauth ? settings_.oauth->client_secret : "";
  const std::string words =
      fit_to_show(reply.body ? words_of(*reply.body) : "",
                  {token_, secret, percent_encode(secret), signed_with_.session_token,
                   signed_with_.secret, signed_with_.key_id});
  return fmt::format("HTTP status {}{}{}", reply.status, words.empty() ? "" : ": ", words);
}

}  // namespace tailrace::lake
