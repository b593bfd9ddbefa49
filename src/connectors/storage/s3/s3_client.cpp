#include "connectors/storage/s3/s3_client.h"

#include <fmt/core.h>

#include <pugixml.hpp>
#include <utility>

#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "login/aws/sigv4.h"

namespace tailrace {
namespace {

StoreClient::Site site_of(const S3Settings& settings) {
  return {.url = settings.bucket_url,
          .place = "s3://" + settings.bucket,
          .prefix = settings.prefix,
          .owner_header = "x-amz-meta-tailrace-job",
          .sends_md5 = !settings.skips_checksum,
          .tls = TlsSettings{.ca_file = environment_variable("AWS_CA_BUNDLE")},
          .if_unreachable = fmt::format(
              "check that an S3 server answers at {} (AWS_ENDPOINT and AWS_REGION choose it)",
              settings.endpoint),
          .if_untrusted = "; for a private authority's certificate, set AWS_CA_BUNDLE",
          .if_unreadable = fmt::format("allow s3:GetObject, and s3:ListBucket on the bucket {}: "
                                       "without that, S3 refuses to say that a key is absent",
                                       settings.bucket)};
}

// Where the server says that the bucket is, if it does.
std::string region_in(const StoreReply& reply) {
  const auto named = reply.http.headers.find("x-amz-bucket-region");
  if (named != reply.http.headers.end()) return named->second;
  return reply.xml().child("Error").child_value("Region");
}

bool mentions(const StoreReply& reply, std::string_view word) {
  return lower_case(reply.code + reply.message).find(word) != std::string::npos;
}

Fix permissions_fix(const StoreReply& reply, const std::string& origin, const std::string& bucket) {
  constexpr std::string_view kms = "kms:GenerateDataKey and kms:Decrypt on its KMS key";
  if (mentions(reply, "kms:")) {
    return {
        fmt::format("the bucket {} is encrypted, so allow the key in {} {}", bucket, origin, kms)};
  }
  return {
      fmt::format("allow the key in {} s3:PutObject, s3:GetObject, s3:AbortMultipartUpload, "
                  "s3:ListBucket and s3:ListBucketMultipartUploads on the bucket {}; for Iceberg "
                  "tables also s3:DeleteObject; and if the bucket is encrypted by KMS, {}",
                  origin, bucket, kms)};
}

}  // namespace

S3Client::S3Client(S3Settings settings, const std::stop_token& stop, Transport transport)
    : StoreClient{site_of(settings), stop, std::move(transport)},
      settings_{std::move(settings)},
      keys_{settings_.renew_keys ? AwsKeys{settings_.login.keys, settings_.renew_keys}
                                 : aws_keys(settings_.login)} {}

HttpHeaders S3Client::new_object_headers(const std::string& key) const {
  HttpHeaders headers = owner_headers();
  headers.insert(settings_.object_headers.begin(), settings_.object_headers.end());
  headers["content-type"] = content_type_of(key);
  return headers;
}

StoreClient::Login S3Client::sign(HttpRequest& http, const StoreRequest& /*request*/) {
  const Credentials used = keys_.current(stop());
  sign_request(http, used, {"s3", settings_.region}, std::chrono::system_clock::now());
  Login login{.origin = used.origin};
  // The id last, since a secret may begin with it.
  login.secrets = {used.session_token, used.secret, used.key_id};
  login.renew = [this, used] { return keys_.renew(used, stop()); };
  return login;
}

StoreClient::Verdict S3Client::judge(const StoreRequest& request, const StoreReply& reply) const {
  // A conflict is worth another PUT, but it may have used an upload up.
  if (reply.is({"ConditionalRequestConflict"}) && request.method == "PUT") return Verdict::passing;
  if (reply.is({"InternalError", "ServiceUnavailable", "SlowDown", "Throttling",
                "ThrottlingException", "KMS.ThrottlingException", "RequestTimeout",
                "OperationAborted", "IncompleteBody", "BadDigest", "XAmzContentSHA256Mismatch"})) {
    return Verdict::passing;
  }
  // An answer to HEAD has no code, and S3 gives 400 for a token that has expired.
  const bool is_wrong_login =
      reply.http.status == 403 || (reply.http.status == 400 && request.method == "HEAD") ||
      reply.is({"ExpiredToken", "InvalidToken", "InvalidTokenId", "TokenRefreshRequired"});
  return is_wrong_login ? Verdict::wrong_login : Verdict::final;
}

Fix S3Client::fix_for(const StoreReply& reply, const Login& login) const {
  const int status = reply.http.status;
  const std::string region = status / 100 == 3 || status == 400 ? region_in(reply) : "";
  if (!region.empty() && region != settings_.region) {
    return {fmt::format("put AWS_REGION={} in the sink URI", fit_to_show(region, login.secrets))};
  }
  if (reply.is({"NoSuchBucket", "InvalidBucketName"})) {
    return {fmt::format("create the bucket {}, or correct its name", settings_.bucket)};
  }
  if (reply.is({"InvalidAccessKeyId"})) return {"check AWS_ACCESS_KEY_ID in " + login.origin};
  if (reply.is({"SignatureDoesNotMatch"})) {
    return {"check AWS_SECRET_ACCESS_KEY in " + login.origin};
  }
  if (reply.code.find("Token") != std::string::npos) {
    return {"renew AWS_SESSION_TOKEN in " + login.origin};
  }
  if (reply.is({"RequestTimeTooSkewed"})) return {"set this machine's clock right"};
  if (reply.is({"InvalidStorageClass"})) return {"check S3_STORAGE_CLASS in the sink URI"};
  if (reply.is({"AuthorizationHeaderMalformed", "InvalidRegion", "PermanentRedirect"})) {
    return {"check AWS_REGION in the sink URI"};
  }
  if (status == 403) return permissions_fix(reply, login.origin, settings_.bucket);
  if (settings_.skips_checksum && mentions(reply, "md5")) {
    return {
        "take AWS_SKIP_CHECKSUM out of the sink URI: a bucket with Object Lock needs checksums"};
  }
  if (mentions(reply, "kms")) {
    return {settings_.object_headers.contains("x-amz-server-side-encryption")
                ? "check AWS_SERVER_ENC_MODE and AWS_SERVER_KMS_ID in the sink URI"
                : "check that the bucket's KMS key is there, and enabled"};
  }
  return {
      fmt::format("check that {} (AWS_ENDPOINT, AWS_REGION) is the bucket's S3 API, and is well",
                  settings_.endpoint)};
}

}  // namespace tailrace
