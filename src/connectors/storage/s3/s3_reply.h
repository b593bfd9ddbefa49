#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/net/http_client.h"
#include "connectors/storage/s3/s3_settings.h"

namespace tailrace {

// An HTTP answer, with the <Error> document read that it may hold, even under status 200.
struct S3Reply {
  HttpResponse http;
  std::string root;  // The name of the body's XML element; empty if it is not whole XML.
  std::string code;  // Like `NoSuchBucket`.
  std::string message;
  std::string region;  // Where the server says that the bucket is, if it does.

  explicit S3Reply(HttpResponse response);

  [[nodiscard]] bool ok() const { return http.status / 100 == 2 && root != "Error"; }
  [[nodiscard]] bool worth_retrying() const;
  [[nodiscard]] bool refuses_credentials() const;

  // Like `403 AccessDenied: Access Denied.`, with whatever it repeats of `used` taken out.
  [[nodiscard]] std::string summary(const Credentials& used) const;
  [[nodiscard]] Fix fix(const S3Settings& settings, const Credentials& used) const;
};

}  // namespace tailrace
