#include "connectors/storage/s3/s3_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "base/error.h"
#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/storage/remote/store_client.h"

namespace tailrace {
namespace {

// Empty if it is not there.
std::string take_word(Url& url, std::string_view name, std::string_view punctuation) {
  std::string value = url.take(name).value_or("");
  if (!is_made_of(value, punctuation)) {
    throw_wrong_parameter(name, fmt::format("use only letters, digits and {}", punctuation));
  }
  return value;
}

std::string bucket_of(const Url& url) {
  if (url.host.empty() || !is_made_of(url.host, "-._") || url.host.starts_with('.') || url.port ||
      !url.user.empty() || url.password) {
    throw_wrong_parameter(
        "the bucket",
        "write s3://bucket/prefix; the server goes in AWS_ENDPOINT, and the keys in "
        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  // They take no path style, list only whole folders, and have a login of their own.
  if (url.host.ends_with("--x-s3") || url.host.ends_with("--xa-s3")) {
    throw UsageError{
        "the sink URI names a directory bucket (S3 Express), which tailrace cannot use",
        Fix{"use a general purpose bucket"}};
  }
  return url.host;
}

std::optional<Credentials> take_credentials(Url& url) {
  const auto take = [&](std::string_view name) {
    // Tools that encode forms turn the `+` of base64 into a space.
    std::string value = url.take(name).value_or("");
    std::ranges::replace(value, ' ', '+');
    return value;
  };
  const bool is_implicit = take_implicit_auth(url);
  const Credentials given{.key_id = url.take("AWS_ACCESS_KEY_ID").value_or(""),
                          .secret = take("AWS_SECRET_ACCESS_KEY"),
                          .session_token = take("AWS_SESSION_TOKEN"),
                          .origin = "the sink URI"};
  const bool any = !(given.key_id + given.secret + given.session_token).empty();
  if (is_implicit) {
    if (!any) return std::nullopt;
    throw UsageError{"the sink URI has both AUTH=implicit and keys", Fix{"remove one of the two"}};
  }
  if (!any) {
    throw UsageError{"the sink URI has no credentials",
                     Fix{"add AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AUTH=implicit to "
                         "use this machine's role, profile or variables"}};
  }
  check_credentials(given);
  return given;
}

HttpHeaders take_object_headers(Url& url) {
  const std::string mode = take_word(url, "AWS_SERVER_ENC_MODE", ":");
  const std::string key = take_word(url, "AWS_SERVER_KMS_ID", ":/_-.");
  const bool is_kms = mode == "aws:kms" || mode == "aws:kms:dsse";
  if (!mode.empty() && mode != "AES256" && !is_kms) {
    throw_wrong_parameter("AWS_SERVER_ENC_MODE", "use AES256, aws:kms or aws:kms:dsse");
  }
  if (!key.empty() && !is_kms) {
    throw UsageError{"AWS_SERVER_KMS_ID needs AWS_SERVER_ENC_MODE=aws:kms",
                     Fix{"add that to the sink URI, or take the key out"}};
  }
  HttpHeaders headers{{"x-amz-server-side-encryption", mode},
                      {"x-amz-server-side-encryption-aws-kms-key-id", key},
                      {"x-amz-storage-class", take_word(url, "S3_STORAGE_CLASS", "_")}};
  std::erase_if(headers, [](const auto& header) { return header.second.empty(); });
  return headers;
}

bool take_path_style(Url& url, bool usual) {
  const auto text = url.take("AWS_USE_PATH_STYLE");
  if (!text) return usual;
  const std::string value = lower_case(*text);
  if (value == "true" || value == "t" || value == "1") return true;
  if (value == "false" || value == "f" || value == "0") return false;
  throw_wrong_parameter("AWS_USE_PATH_STYLE", "use true or false");
}

// Not all of amazonaws.com will do: any customer can get a name there, as for a load balancer.
bool is_amazon_s3(const Url& endpoint) {
  constexpr std::size_t max_host_bytes = 253;
  static const std::string region = "[a-z]{2,4}(-[a-z]+){1,2}-[0-9]{1,2}";
  static const std::regex hosts{
      fmt::format(R"((s3|s3-external-1|s3-accelerate(\.dualstack)?|s3-{0}|)"
                  R"(s3(-fips)?(\.dualstack)?\.{0}|bucket\.vpce-[0-9a-z-]+\.s3\.{0}\.vpce))"
                  R"(\.amazonaws\.(com|com\.cn|eu))",
                  region)};
  return endpoint.scheme == "https" && !endpoint.port && endpoint.path.empty() &&
         endpoint.host.size() <= max_host_bytes && std::regex_match(endpoint.host, hosts);
}

void take_endpoint(Url& url, S3Settings& settings) {
  const std::string given = url.take("AWS_ENDPOINT").value_or("");
  const std::string aws = fmt::format("s3.{}.{}", settings.region, aws_domain(settings.region));
  Url endpoint = parse_endpoint(given.empty() ? aws : given);
  settings.endpoint = endpoint.scheme + "://" + without_scheme(endpoint);
  // AWS's certificates do not cover a bucket name with dots.
  const bool usual = !given.empty() || !is_made_of(settings.bucket, "-");
  settings.is_amazon = is_amazon_s3(endpoint);
  if (!given.empty() && !settings.is_amazon) settings.login.sts_endpoint = settings.endpoint;
  settings.is_path_style = take_path_style(url, usual);
  settings.bucket_url =
      settings.is_path_style
          ? settings.endpoint + "/" + settings.bucket
          : fmt::format("{}://{}.{}", endpoint.scheme, settings.bucket, without_scheme(endpoint));

  if (endpoint.host == "127.0.0.1" || endpoint.host == "::1") endpoint.host = "localhost";
  const bool is_aws = endpoint.host.starts_with("s3") && endpoint.host.ends_with(".amazonaws.com");
  settings.service = is_aws ? "" : without_scheme(endpoint);
}

}  // namespace

std::vector<std::string> s3_parameters() {
  std::vector<std::string> names{"AUTH",
                                 "ASSUME_ROLE",
                                 "AWS_REGION",
                                 "AWS_ENDPOINT",
                                 "AWS_USE_PATH_STYLE",
                                 "AWS_SERVER_ENC_MODE",
                                 "AWS_SERVER_KMS_ID",
                                 "AWS_SKIP_CHECKSUM",
                                 "S3_STORAGE_CLASS"};
  names.insert(names.end(), s3_secret_parameters.begin(), s3_secret_parameters.end());
  return names;
}

S3Settings take_s3_settings(Url& url, std::span<const std::string> others) {
  std::vector<std::string> known = s3_parameters();
  known.insert(known.end(), others.begin(), others.end());
  refuse_unknown_parameters(url, known, "S3");
  S3Settings settings{.bucket = bucket_of(url),
                      .prefix = prefix_of(url.path),
                      .region = take_word(url, "AWS_REGION", "-_"),
                      .login = AwsLogin{.keys = take_credentials(url)},
                      .object_headers = take_object_headers(url)};
  if (const auto roles = url.take("ASSUME_ROLE")) {
    settings.login.roles = parse_roles(*roles, "ASSUME_ROLE in the sink URI");
  }
  settings.login.region = settings.region;
  if (settings.region.empty()) settings.region = "us-east-1";
  settings.skips_checksum = take_flag(url, "AWS_SKIP_CHECKSUM");
  take_endpoint(url, settings);
  return settings;
}

}  // namespace tailrace
