#include "connectors/storage/store_address.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/net/uri_parameters.h"
#include "base/text/text.h"

namespace tailrace {

bool has_login_or_port(const Url& url) { return !url.user.empty() || url.password || url.port; }

std::filesystem::path path_of_file_url(const Url& url) {
  const bool here = url.host.empty() || equal_ignoring_case(url.host, "localhost");
  if (here && !has_login_or_port(url) && !url.path.empty()) return url.path;
  throw UsageError{
      fmt::format("{} {}:// sink needs a full path, so its URI starts with three slashes",
                  url.scheme == "file" ? "a" : "an", url.scheme),
      Fix{fmt::format("write it like {}:///var/lib/feeds/orders", url.scheme)}};
}

SinkAddress address_of_folder(const Url& url, const std::filesystem::path& path) {
  const auto folder = (std::filesystem::absolute(path) / "").lexically_normal().parent_path();
  return {.redacted = redacted_uri(url), .identity = "file://" + folder.string(), .folder = folder};
}

SinkAddress address_of_bucket(const Url& url, const S3Settings& s3) {
  SinkAddress address{
      .redacted = redacted_uri(url, s3_secret_parameters),
      .identity = fmt::format("s3://{}/{}", s3.bucket, percent_encode(s3.prefix, "/"))};
  if (!s3.service.empty()) address.identity += " at " + s3.service;
  if (!s3.login.keys && !s3.is_amazon) {
    // Unless the bucket is in the path, it is part of the host.
    address.implicit_auth_endpoint = s3.is_path_style ? s3.endpoint : s3.bucket_url;
    if (!s3.is_path_style && !s3.login.roles.empty() && !s3.login.sts_endpoint.empty())
      *address.implicit_auth_endpoint += ", " + s3.login.sts_endpoint;
  }
  return address;
}

}  // namespace tailrace
