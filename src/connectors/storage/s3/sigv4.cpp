#include "connectors/storage/s3/sigv4.h"

#include <fmt/core.h>

#include <vector>

#include "base/digest.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/timestamp.h"

namespace tailrace {
namespace {

struct UrlParts {
  std::string_view host, path, query;
};

UrlParts split_url(std::string_view url) {
  url.remove_prefix(url.find("://") + 3);
  const std::size_t path = url.find('/');
  const auto [location, query] = cut(url, '?');
  return {location.substr(0, path), location.substr(path), query.value_or("")};
}

}  // namespace

void sign_request(HttpRequest& request, const Credentials& credentials, const SigningScope& to,
                  WallTime now) {
  const std::string digits = Timestamp{now}.sortable_text();
  const std::string date = digits.substr(0, 8);
  const std::string time = date + "T" + digits.substr(8, 6) + "Z";
  const UrlParts url = split_url(request.url);
  const std::string body_hash = sha256_hex(request.body);

  HttpHeaders& headers = request.headers;
  headers["host"] = url.host;
  headers["x-amz-content-sha256"] = body_hash;
  headers["x-amz-date"] = time;
  if (!credentials.session_token.empty())
    headers["x-amz-security-token"] = credentials.session_token;

  std::string header_lines;
  std::vector<std::string> names;
  for (const auto& [name, value] : headers) {
    header_lines += fmt::format("{}:{}\n", name, value);
    names.push_back(name);
  }
  const std::string signed_names = join(names, ";");
  // Every service but S3 encodes the path once more.
  const std::string path =
      to.service == "s3" ? std::string{url.path} : percent_encode(url.path, "/");
  const std::string canonical = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, path,
                                            url.query, header_lines, signed_names, body_hash);
  const std::string scope = fmt::format("{}/{}/{}/aws4_request", date, to.region, to.service);
  std::string key = "AWS4" + credentials.secret;
  for (const std::string_view part : split(scope, '/')) key = Hmac{key}.of(part);
  const std::string signature =
      Hmac{key}.of(fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256_hex(canonical)));
  headers["authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                  credentials.key_id, scope, signed_names, to_hex(signature));
}

}  // namespace tailrace
