#include "sink/webhook/webhook_address.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "base/typed_text.h"
#include "sink/uri_parameters.h"
#include "sink/webhook/webhook_sink.h"

namespace tailrace {

std::string webhook_identity(std::string_view host_and_port, std::string_view path) {
  return fmt::format("webhook://{}#{}", host_and_port, sha256_hex(path));
}

SinkAddress webhook_address(const Url& url, std::string_view text) {
  if (url.host.empty() || !url.user.empty() || url.password) {
    throw UsageError{"a webhook's URI needs a host, and takes no login",
                     Fix{"write it like webhook-https://host/path, with webhook_auth_header"}};
  }
  const std::string scheme = url.scheme.substr(std::string_view{"webhook-"}.size());
  const auto [location, query] = cut(text.substr(url.scheme.size()), '?');
  std::vector<std::string> passed_on;
  for (const std::string_view parameter : split(query.value_or(""), '&')) {
    const bool is_ours = std::ranges::count(tls_parameters, cut(parameter, '=').before) != 0;
    if (is_ours && scheme == "http") {
      throw UsageError{"a webhook-http:// sink takes no TLS parameters",
                       Fix{"use webhook-https://"}};
    }
    if (!is_ours && !parameter.empty()) passed_on.emplace_back(parameter);
  }

  Url rest = url;
  const std::string target =
      scheme + std::string{location} + (passed_on.empty() ? "" : "?") + join(passed_on, "&");
  const Receiver receiver{.url = percent_encode(target, "%:/?&=+,;@!$'()*[]"),
                          .name = url.endpoints.front().text(),
                          .tls = take_tls(rest)};
  // The path, and any of the receiver's own parameters, may be a token.
  std::vector<std::string> secrets;
  for (const auto& [name, value] : url.parameters) {
    if (name != "insecure_tls_skip_verify") secrets.push_back(name);
  }
  const Endpoint place{lower_case(url.host), url.port.value_or(scheme == "http" ? 80 : 443)};
  Url shown = url;
  if (shown.path.size() > 1) shown.path = "/redacted";
  return {.redacted = redacted_uri(shown, secrets),
          .identity = webhook_identity(place.text(), percent_encode(url.path, "/")),
          .open = std::bind_front(make_webhook_sink, receiver),
          .kind = SinkKind::webhook};
}

}  // namespace tailrace
