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

}  // namespace

RestClient::RestClient(RestSettings settings, const std::stop_token& stop)
    : settings_{std::move(settings)},
      stop_{stop},
      http_{stop, settings_.tls},
      tokens_{settings_.oauth ? oauth_tokens(*settings_.oauth)
                              : BearerTokens{BearerToken{settings_.token}}},
      aws_{aws_keys(settings_.aws)} {}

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

  token_ = tokens_.current(stop_);
  if (!token_.text.empty()) http.headers["authorization"] = "Bearer " + token_.text;
  if (settings_.signing) {
    signed_with_ = aws_.current(stop_);
    sign_request(http, signed_with_, *settings_.signing, std::chrono::system_clock::now());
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
  return settings_.signing ? aws_.renew(signed_with_, stop_) : tokens_.renew(token_, stop_);
}

std::string RestClient::reason(const RestReply& reply) const {
  const std::string secret = settings_.oauth ? settings_.oauth->secret : "";
  const std::string words =
      fit_to_show(reply.body ? error_words(*reply.body) : "",
                  {token_.text, secret, percent_encode(secret), signed_with_.session_token,
                   signed_with_.secret, signed_with_.key_id});
  return fmt::format("HTTP status {}{}{}", reply.status, words.empty() ? "" : ": ", words);
}

}  // namespace tailrace::lake
