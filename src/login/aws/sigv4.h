#pragma once

#include <string>

#include "base/net/http_client.h"
#include "base/text/time_text.h"
#include "login/aws/credentials.h"
#include "login/login_request.h"

namespace tailrace {

struct SigningScope {
  std::string service;
  std::string region;
};

// Signs `request` with AWS Signature Version 4, over its body and all of its headers, and
// adds `host`, `authorization` and the `x-amz-` headers that go with that. Its URL must already be
// canonical: a path, everything encoded by `percent_encode`, parameters sorted and each with `=`.
//
// libcurl can sign too, but 7.88 misorders a header whose name begins another's, as KMS's do.
void sign_request(HttpRequest& request, const Credentials& credentials, const SigningScope& to,
                  WallTime now);

inline constexpr std::chrono::seconds presigned_lifetime{900};

// The query of a `GET /` to `host` that carries its own signature.
[[nodiscard]] std::string presigned_query(const std::string& host, Form parameters,
                                          const Credentials& credentials, const SigningScope& to,
                                          WallTime now);

}  // namespace tailrace
