#pragma once

#include <stop_token>
#include <string>

#include "connectors/storage/remote/store_client.h"
#include "connectors/storage/s3/s3_settings.h"

namespace tailrace {

// Signs the requests for one bucket, and knows what S3's errors mean.
class S3Client final : public StoreClient {
 public:
  S3Client(S3Settings settings, const std::stop_token& stop, Transport transport = {});

  [[nodiscard]] const S3Settings& settings() const { return settings_; }
  [[nodiscard]] HttpHeaders new_object_headers(const std::string& key) const;

 private:
  [[nodiscard]] Login sign(HttpRequest& http, const StoreRequest& request) override;
  [[nodiscard]] Verdict judge(const StoreRequest& request, const StoreReply& reply) const override;
  [[nodiscard]] Fix fix_for(const StoreReply& reply, const Login& login) const override;

  S3Settings settings_;
  AwsKeys keys_;
};

}  // namespace tailrace
