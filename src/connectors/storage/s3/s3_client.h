#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/net/http_client.h"
#include "connectors/storage/object_store.h"
#include "connectors/storage/s3/s3_settings.h"
#include "login/aws/credentials.h"

namespace tailrace {

struct S3Request {
  std::string_view action;  // For messages, like "publish".
  std::string method;
  std::string key;  // Empty for the bucket itself.
  std::map<std::string, std::string> query;
  HttpHeaders headers;
  Bytes body;
  std::string_view answer;    // The XML element that success comes with, if any.
  bool reads_object = false;  // A success brings an object, which may be large and is not S3's XML.
};

// An HTTP answer, with the <Error> document read that it may hold, even under status 200.
struct S3Reply {
  HttpResponse http;
  std::string root;  // The name of the body's XML element; empty if it is not whole XML.
  std::string code;  // Like `NoSuchBucket`.
  std::string message;
  std::string region;  // Where the server says that the bucket is, if it does.

  explicit S3Reply(HttpResponse response, bool reads_object = false);

  [[nodiscard]] bool ok() const { return http.status / 100 == 2 && root != "Error"; }
  [[nodiscard]] bool worth_retrying() const;
  [[nodiscard]] bool refuses_credentials() const;

  // Like `403 AccessDenied: Access Denied.`, with whatever it repeats of `used` taken out.
  [[nodiscard]] std::string summary(const Credentials& used) const;
  [[nodiscard]] Fix fix(const S3Settings& settings, const Credentials& used) const;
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

  void set_patience(Patience patience) {
    patience_ = patience;
    has_given_up_ = false;
  }
  [[nodiscard]] const S3Settings& settings() const { return settings_; }
  [[nodiscard]] std::string place_of(std::string_view key) const;

 private:
  S3Reply send_once(const S3Request& request, const Credentials& used, Duration silence);
  [[nodiscard]] std::string failure(const S3Request& request, std::string_view cause) const;

  S3Settings settings_;
  std::stop_token stop_;
  AwsKeys keys_;
  HttpClient http_;
  Patience patience_;
  bool has_given_up_ = false;  // And has had no answer since.
};

// A prefix in a bucket. A file is staged as a multipart upload, and published by completing that.
[[nodiscard]] std::unique_ptr<ObjectStore> make_s3_store(const S3Settings& settings,
                                                         const std::stop_token& stop);

}  // namespace tailrace
