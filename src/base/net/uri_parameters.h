#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/net/http_client.h"
#include "base/net/url.h"

namespace tailrace {

// Throws UsageError if `url` has a parameter that is not `known`. `sink` reads like "S3".
void refuse_unknown_parameters(const Url& url, std::span<const std::string> known,
                               std::string_view sink);

// `url` as text, with `redacted` for the value of each parameter in `secrets`.
[[nodiscard]] std::string redacted_uri(const Url& url, std::span<const std::string> secrets = {});

// A server's words for a message: short, on one line, and with `redacted` for each of `secrets`.
[[nodiscard]] std::string fit_to_show(std::string text, const std::vector<std::string>& secrets);

// Whether `text` is one or more visible ASCII characters, as a token in a header must be.
[[nodiscard]] bool is_header_word(std::string_view text);

// These two throw UsageError. The second takes `tls_parameters`, whose files come as base64.
[[nodiscard]] bool take_flag(Url& url, std::string_view name);
[[nodiscard]] TlsSettings take_tls(Url& url);
inline const std::vector<std::string> tls_parameters{"ca_cert", "client_cert", "client_key",
                                                     "insecure_tls_skip_verify"};

// The option extra_headers. Its errors quote nothing, as the values may be secrets.
[[nodiscard]] std::map<std::string, std::string> parse_extra_headers(std::string_view json);

// An object store's endpoint, in one spelling. Throws UsageError, which names `parameter`.
[[nodiscard]] Url parse_endpoint(const std::string& text,
                                 std::string_view parameter = "AWS_ENDPOINT");
[[nodiscard]] std::string without_scheme(const Url& endpoint);
// Endpoints with commas between them, each as in AWS_ENDPOINT. `https://*.host` stands for that
// host's buckets under AWS_USE_PATH_STYLE=false. Throws UsageError.
[[nodiscard]] std::vector<std::string> parse_endpoint_list(std::string_view text);
// Whether such a list has all of a SinkAddress's `implicit_auth_endpoint`, which may name several,
// with commas between them.
[[nodiscard]] bool is_listed_endpoint(std::span<const std::string> list,
                                      std::string_view endpoints);

}  // namespace tailrace
