#include "login/aws/sigv4.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/digest.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

constexpr const char* algorithm = "AWS4-HMAC-SHA256";

struct UrlParts {
  std::string_view host, path, query;
};

UrlParts split_url(std::string_view url) {
  url.remove_prefix(url.find("://") + 3);
  const std::size_t path = url.find('/');
  const auto [location, query] = cut(url, '?');
  return {location.substr(0, path), location.substr(path), query.value_or("")};
}

struct Signer {
  Signer(const SigningScope& to, WallTime now)
      : time{fmt::format("{:%Y%m%dT%H%M%SZ}",
                         fmt::gmtime(std::chrono::system_clock::to_time_t(now)))},
        scope{fmt::format("{}/{}/{}/aws4_request", time.substr(0, 8), to.region, to.service)} {}

  [[nodiscard]] std::string sign(std::string_view canonical, const std::string& secret) const {
    std::string key = "AWS4" + secret;
    for (const std::string_view part : split(scope, '/')) key = Hmac{key}.of(part);
    return to_hex(
        Hmac{key}.of(fmt::format("{}\n{}\n{}\n{}", algorithm, time, scope, sha256_hex(canonical))));
  }

  std::string time;
  std::string scope;
};

}  // namespace

void sign_request(HttpRequest& request, const Credentials& credentials, const SigningScope& to,
                  WallTime now) {
  const Signer signer{to, now};
  const UrlParts url = split_url(request.url);
  const std::string body_hash = sha256_hex(request.body);

  HttpHeaders& headers = request.headers;
  headers["host"] = url.host;
  headers["x-amz-content-sha256"] = body_hash;
  headers["x-amz-date"] = signer.time;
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
  headers["authorization"] = fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}",
                                         algorithm, credentials.key_id, signer.scope, signed_names,
                                         signer.sign(canonical, credentials.secret));
}

std::string presigned_query(const std::string& host, Form parameters,
                            const Credentials& credentials, const SigningScope& to, WallTime now) {
  const Signer signer{to, now};
  parameters.insert(parameters.end(),
                    {{"X-Amz-Algorithm", algorithm},
                     {"X-Amz-Credential", credentials.key_id + "/" + signer.scope},
                     {"X-Amz-Date", signer.time},
                     {"X-Amz-Expires", std::to_string(presigned_lifetime.count())},
                     {"X-Amz-SignedHeaders", "host"},
                     {"X-Amz-Security-Token", credentials.session_token}});
  const std::string query = encode_form(parameters);
  std::ranges::sort(parameters);
  const std::string canonical =
      fmt::format("GET\n/\n{}\nhost:{}\n\nhost\n{}", encode_form(parameters), host, sha256_hex(""));
  return query + "&X-Amz-Signature=" + signer.sign(canonical, credentials.secret);
}

}  // namespace tailrace
