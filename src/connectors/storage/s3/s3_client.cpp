#include "connectors/storage/s3/s3_client.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "login/aws/sigv4.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_object_bytes = 1 << 30;  // In one read.

std::string url_of(const S3Settings& settings, const S3Request& request) {
  std::string url = settings.bucket_url + "/" + percent_encode(request.key, "/");
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    url += fmt::format("{}{}={}", std::exchange(separator, '&'), name, percent_encode(value));
  }
  return url;
}

}  // namespace

S3Client::S3Client(S3Settings settings, const std::stop_token& stop)
    : settings_{std::move(settings)},
      stop_{stop},
      keys_{settings_.renew_keys ? AwsKeys{settings_.login.keys, settings_.renew_keys}
                                 : aws_keys(settings_.login)},
      http_{stop, {.ca_file = environment_variable("AWS_CA_BUNDLE")}} {}

S3Reply S3Client::send(const S3Request& request) {
  // The run probably ends after a failure, and its clearing up should not wait as long again.
  const Patience patience = has_given_up_ ? Patience{.retrying = 0s, .silence = 2s} : patience_;
  const Deadline deadline = Steady::now() + patience.retrying;
  Backoff backoff{50ms, 2s};
  bool renewed = false;
  for (int earlier_tries = 0;; ++earlier_tries) {
    try {
      const Credentials used = keys_.current(stop_);
      S3Reply reply = send_once(request, used, patience.silence);
      has_given_up_ = false;
      reply.http.times_sent += earlier_tries;
      const bool has_new_keys =
          reply.refuses_credentials() && !std::exchange(renewed, true) && keys_.renew(used, stop_);
      if (!has_new_keys) return reply;
    } catch (const TransientError&) {
      if (Steady::now() >= deadline) {
        has_given_up_ = true;
        throw;
      }
      sleep_for(backoff.next(), stop_);
    }
  }
}

S3Reply S3Client::call(const S3Request& request) {
  S3Reply reply = send(request);
  if (!reply.ok()) throw_refusal(request, reply);
  return reply;
}

void S3Client::throw_refusal(const S3Request& request, const S3Reply& reply) {
  const Credentials used = keys_.current(stop_);
  throw Error{failure(request, reply.summary(used)), reply.fix(settings_, used)};
}

std::string S3Client::place_of(std::string_view key) const {
  return fmt::format("s3://{}/{}", settings_.bucket, key);
}

S3Reply S3Client::send_once(const S3Request& request, const Credentials& used, Duration silence) {
  HttpRequest http{.method = request.method,
                   .url = url_of(settings_, request),
                   .headers = request.headers,
                   .body = request.body,
                   .timeout = silence};
  if (request.reads_object) http.max_answer_bytes = max_object_bytes;
  sign_request(http, used, {"s3", settings_.region}, std::chrono::system_clock::now());

  const std::string check_endpoint = "check that an S3 server answers at " + settings_.endpoint +
                                     " (AWS_ENDPOINT and AWS_REGION choose it)";
  HttpResponse response;
  try {
    response = http_.send(http);
  } catch (const TransientError& error) {
    throw TransientError{failure(request, error.what()), Fix{check_endpoint}};
  } catch (const Error& error) {
    throw Error{failure(request, error.what()),
                Fix{check_endpoint + "; for a private authority's certificate, set AWS_CA_BUNDLE"}};
  }
  S3Reply reply{std::move(response), request.reads_object};
  if (reply.worth_retrying()) {
    throw TransientError{failure(request, reply.summary(used)), reply.fix(settings_, used)};
  }
  // S3 sends its 200 before it knows the outcome, so only the whole document proves success.
  if (reply.ok() && !request.answer.empty() && reply.root != request.answer) {
    throw TransientError{failure(request, "the answer is not S3's, or was cut short"),
                         Fix{check_endpoint}};
  }
  return reply;
}

std::string S3Client::failure(const S3Request& request, std::string_view cause) const {
  return fmt::format("cannot {} {}: {}", request.action, place_of(request.key), cause);
}

}  // namespace tailrace
