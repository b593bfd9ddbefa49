#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/net/http_client.h"
#include "base/net/url.h"
#include "connectors/storage/storage_settings.h"
#include "login/aws/login.h"

namespace tailrace {

struct S3Settings {
  std::string bucket;
  std::string prefix;  // Empty, or ending in a slash.
  std::string region;
  std::string endpoint;    // Like `http://minio:9000`.
  std::string bucket_url;  // An object's is this, a slash and its key.
  // The same for each spelling of the endpoint; empty for all of AWS's, as they share buckets.
  std::string service;
  bool is_amazon = false;  // Requests surely go to Amazon's S3, encrypted.
  bool is_path_style = true;
  bool skips_checksum = false;
  AwsLogin login;
  AwsKeys::Fetch renew_keys;   // Set if the login's keys were lent for a time.
  HttpHeaders object_headers;  // Encryption and storage class.
};

inline const std::vector<std::string> s3_secret_parameters{
    "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"};

[[nodiscard]] std::vector<std::string> s3_parameters();

// Takes S3's parameters out of `url`, leaving `others`. Throws UsageError, which quotes no value,
// for those that are wrong or unknown.
[[nodiscard]] S3Settings take_s3_settings(Url& url,
                                          std::span<const std::string> others = storage_parameters);

}  // namespace tailrace
