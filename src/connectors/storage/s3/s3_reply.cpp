#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <pugixml.hpp>
#include <utility>

#include "base/net/uri_parameters.h"
#include "connectors/storage/s3/s3_client.h"

namespace tailrace {
namespace {

bool is_one_of(std::string_view code, std::initializer_list<std::string_view> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

std::string shown(std::string text, const Credentials& used) {
  // The id last, since a secret may begin with it.
  return fit_to_show(std::move(text), {used.session_token, used.secret, used.key_id});
}

}  // namespace

S3Reply::S3Reply(HttpResponse response, bool reads_object) : http{std::move(response)} {
  if (reads_object && http.status / 100 == 2) return;
  pugi::xml_document document;
  if (document.load_buffer(http.body.data(), http.body.size())) {
    root = document.document_element().name();
    const pugi::xml_node error = document.child("Error");
    code = error.child_value("Code");
    message = error.child_value("Message");
    region = error.child_value("Region");
  }
  if (const auto named = http.headers.find("x-amz-bucket-region"); named != http.headers.end()) {
    region = named->second;
  }
}

bool S3Reply::worth_retrying() const {
  if (http.status >= 500) return http.status != 501;
  if (http.status == 408 || http.status == 429) return true;
  return is_one_of(code, {"InternalError", "ServiceUnavailable", "SlowDown", "Throttling",
                          "ThrottlingException", "KMS.ThrottlingException", "RequestTimeout",
                          "OperationAborted", "ConditionalRequestConflict", "IncompleteBody",
                          "BadDigest", "XAmzContentSHA256Mismatch"});
}

bool S3Reply::refuses_credentials() const {
  return http.status == 403 || is_one_of(code, {"ExpiredToken", "InvalidToken", "InvalidTokenId",
                                                "TokenRefreshRequired"});
}

std::string S3Reply::summary(const Credentials& used) const {
  if (code.empty()) return fmt::format("HTTP status {}", http.status);
  return fmt::format("{} {}: {}", http.status, shown(code, used), shown(message, used));
}

Fix S3Reply::fix(const S3Settings& settings, const Credentials& used) const {
  const bool misdirected = http.status / 100 == 3 || http.status == 400;
  if (misdirected && !region.empty() && region != settings.region) {
    return {fmt::format("put AWS_REGION={} in the sink URI", shown(region, used))};
  }
  if (is_one_of(code, {"NoSuchBucket", "InvalidBucketName"})) {
    return {fmt::format("create the bucket {}, or correct its name", settings.bucket)};
  }
  if (code == "InvalidAccessKeyId") return {"check AWS_ACCESS_KEY_ID in " + used.origin};
  if (code == "SignatureDoesNotMatch") return {"check AWS_SECRET_ACCESS_KEY in " + used.origin};
  if (code.find("Token") != std::string::npos) return {"renew AWS_SESSION_TOKEN in " + used.origin};
  if (code == "RequestTimeTooSkewed") return {"set this machine's clock right"};
  if (code == "InvalidStorageClass") return {"check S3_STORAGE_CLASS in the sink URI"};
  if (is_one_of(code, {"AuthorizationHeaderMalformed", "InvalidRegion", "PermanentRedirect"})) {
    return {"check AWS_REGION in the sink URI"};
  }
  if (http.status == 403) {
    return {
        fmt::format("allow the key in {} s3:PutObject, s3:GetObject, s3:AbortMultipartUpload, "
                    "s3:ListBucket and s3:ListBucketMultipartUploads on the bucket {}; for "
                    "Iceberg tables also s3:DeleteObject",
                    used.origin, settings.bucket)};
  }
  if (settings.object_headers.contains("x-amz-server-side-encryption") &&
      (code + message).find("KMS") != std::string::npos) {
    return {"check AWS_SERVER_ENC_MODE and AWS_SERVER_KMS_ID in the sink URI"};
  }
  return {
      fmt::format("check that {} (AWS_ENDPOINT, AWS_REGION) is the bucket's S3 API, and is well",
                  settings.endpoint)};
}

}  // namespace tailrace
