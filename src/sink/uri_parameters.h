#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/http_client.h"
#include "base/url.h"

namespace tailrace {

// Throws UsageError if `url` has a parameter that is not `known`. `sink` reads like "S3".
void refuse_unknown_parameters(const Url& url, std::span<const std::string> known,
                               std::string_view sink);

// `url` as text, with `redacted` for the value of each parameter in `secrets`.
[[nodiscard]] std::string redacted_uri(const Url& url, std::span<const std::string> secrets = {});

// These two throw UsageError. The second takes `tls_parameters`, whose files come as base64.
[[nodiscard]] bool take_flag(Url& url, std::string_view name);
[[nodiscard]] TlsSettings take_tls(Url& url);
inline const std::vector<std::string> tls_parameters{"ca_cert", "client_cert", "client_key",
                                                     "insecure_tls_skip_verify"};

}  // namespace tailrace
