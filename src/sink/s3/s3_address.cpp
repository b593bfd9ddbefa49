#include "sink/s3/s3_address.h"

#include <fmt/core.h>

#include <utility>

#include "sink/s3/s3_settings.h"
#include "sink/s3/s3_store.h"
#include "sink/storage/storage_sink.h"
#include "sink/uri_parameters.h"

namespace tailrace {

SinkAddress s3_address(const Url& url) {
  Url rest = url;
  const S3Settings s3 = take_s3_settings(rest);
  const StorageSettings storage = take_storage_settings(rest);
  std::string identity = fmt::format("s3://{}/{}", s3.bucket, percent_encode(s3.prefix, "/"));
  if (!s3.service.empty()) identity += " at " + s3.service;
  SinkAddress address{.redacted = redacted_uri(url, s3_secret_parameters),
                      .identity = std::move(identity)};
  address.open = [s3, storage](const SinkOptions& options, const std::stop_token& stop) {
    return make_storage_sink(make_s3_store(s3, stop), storage, options);
  };
  if (!s3.credentials && !s3.is_amazon) {
    // Unless the bucket is in the path, it is part of the host.
    address.implicit_auth_endpoint = s3.is_path_style ? s3.endpoint : s3.bucket_url;
  }
  return address;
}

}  // namespace tailrace
