#pragma once

#include <boost/json/object.hpp>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/net/http_client.h"
#include "lake/catalog/rest/rest_settings.h"

namespace tailrace::lake {

struct RestRequest {
  std::string action;                       // For messages: it follows "cannot".
  std::string path;                         // Encoded, from `/v1` on.
  std::optional<boost::json::object> body;  // With one, it is a POST.
  Duration silence = std::chrono::seconds{30};
};

struct RestReply {
  int status = 0;
  std::optional<boost::json::object> body;  // Nothing if it is not JSON. An empty body is `{}`.

  [[nodiscard]] bool ok() const { return status / 100 == 2; }
};

// Sends a catalog's requests, with its login. Used from one thread.
class RestClient {
 public:
  RestClient(RestSettings settings, const std::stop_token& stop);

  // Throws TransientError for silence, throttling and a server's error: after a few tries for a
  // GET, and at once for a POST. Logs in again, once, if the login is refused. Returns any other
  // answer, unless it refuses a POST that may have arrived twice: only a 409 or a success then
  // says what has become of it.
  [[nodiscard]] RestReply send(const RestRequest& request);
  // For an answer that the caller has no use for.
  [[noreturn]] void throw_refusal(const RestRequest& request, const RestReply& reply) const;

  [[nodiscard]] const RestSettings& settings() const { return settings_; }

 private:
  RestReply send_once(const RestRequest& request);
  RestReply exchange(const std::string& action, const HttpRequest& request);
  // Returns whether there is another login to try.
  bool renew_login();
  // The status and the server's own words, without the secrets that they may repeat.
  [[nodiscard]] std::string reason(const RestReply& reply) const;

  RestSettings settings_;
  std::stop_token stop_;
  HttpClient http_;
  BearerTokens tokens_;
  AwsKeys aws_;
  // Those of the last request.
  BearerToken token_;
  Credentials signed_with_;
};

}  // namespace tailrace::lake
