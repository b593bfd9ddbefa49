#pragma once

#include <chrono>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/net/http_client.h"
#include "connectors/storage/s3/credentials.h"
#include "connectors/storage/s3/s3_reply.h"
#include "connectors/storage/s3/s3_settings.h"

namespace tailrace {

struct S3Request {
  std::string_view action;  // For messages, like "publish".
  std::string method;
  std::string key;  // Empty for the bucket itself.
  std::map<std::string, std::string> query;
  HttpHeaders headers;
  Bytes body;
  std::string_view answer;  // The XML element that success comes with, if any.
};

// Signs and sends the requests for one bucket. Used from one thread.
class S3Client {
 public:
  struct Patience {
    Duration retrying = std::chrono::seconds{15};
    Duration silence = std::chrono::seconds{30};
  };

  S3Client(S3Settings settings, const std::stop_token& stop);

  // Tries again after throttling, a server's error or a cut connection, until its patience ends
  // with TransientError. Returns any other answer, whose `times_sent` counts all tries.
  [[nodiscard]] S3Reply send(const S3Request& request);
  // The same, but an answer that is not a success is an Error.
  S3Reply call(const S3Request& request);
  [[noreturn]] void throw_refusal(const S3Request& request, const S3Reply& reply);

  void set_patience(Patience patience) { patience_ = patience; }
  [[nodiscard]] const S3Settings& settings() const { return settings_; }
  [[nodiscard]] std::string place_of(std::string_view key) const;

 private:
  S3Reply send_once(const S3Request& request);
  [[nodiscard]] std::string failure(const S3Request& request, std::string_view cause) const;

  S3Settings settings_;
  std::stop_token stop_;
  CredentialSource credentials_;
  HttpClient http_;
  Patience patience_;
};

}  // namespace tailrace
