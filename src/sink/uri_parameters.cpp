#include "sink/uri_parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"

namespace tailrace {
namespace {

bool contains(std::span<const std::string> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

// An unencoded `&` in a secret turns the rest of it into a name.
bool looks_like_a_name(std::string_view text) {
  const auto is_written_in = [&](int (*is_letter)(int)) {
    return std::ranges::all_of(
        text, [&](unsigned char c) { return is_letter(c) != 0 || c == '_' || c == '-'; });
  };
  return is_written_in(std::islower) || is_written_in(std::isupper);
}

std::string take_pem(Url& url, std::string_view name) {
  std::optional<std::string> text = url.take(name);
  if (!text) return "";
  std::ranges::replace(*text, ' ', '+');
  const std::optional<std::string> pem = from_base64(*text);
  if (pem && pem->find("-----BEGIN") != std::string::npos) return *pem;
  throw UsageError{fmt::format("the sink URI's {} is not a PEM file in base64", name),
                   Fix{"give what base64 -w0 FILE prints"}};
}

}  // namespace

bool take_flag(Url& url, std::string_view name) {
  const std::string value = lower_case(url.take(name).value_or("false"));
  if (value == "true" || value == "1") return true;
  if (value == "false" || value == "0") return false;
  throw UsageError{fmt::format("the sink URI has a wrong value for {}", name),
                   Fix{"give true or false"}};
}

TlsSettings take_tls(Url& url) {
  TlsSettings tls{.ca = take_pem(url, "ca_cert"),
                  .certificate = take_pem(url, "client_cert"),
                  .key = take_pem(url, "client_key"),
                  .skips_verification = take_flag(url, "insecure_tls_skip_verify")};
  if (tls.certificate.empty() == tls.key.empty()) return tls;
  throw UsageError{"the sink URI has only one of client_cert and client_key", Fix{"give both"}};
}

void refuse_unknown_parameters(const Url& url, std::span<const std::string> known,
                               std::string_view sink) {
  std::vector<std::string> unknown;
  std::string fix = "the parameters are " + join(known, ", ");
  for (const auto& [name, value] : url.parameters) {
    if (contains(known, name)) continue;
    const auto meant = nearest(name, known);
    if (meant) fix = "did you mean " + *meant + "?";
    unknown.push_back(meant || looks_like_a_name(name) ? name
                                                       : "(one that may be part of a secret)");
  }
  if (unknown.empty()) return;
  throw UsageError{fmt::format("unknown {} query parameters: {}", sink, join(unknown, ", ")),
                   Fix{fix}};
}

std::string redacted_uri(const Url& url, std::span<const std::string> secrets) {
  std::vector<std::string> hosts;
  for (const Endpoint& endpoint : url.endpoints) hosts.push_back(endpoint.text());
  const std::string login =
      url.user.empty() ? "" : percent_encode(url.user) + (url.password ? ":redacted@" : "@");
  std::string text = url.scheme + "://" + login + join(hosts, ",") + percent_encode(url.path, "/=");
  char separator = '?';
  for (const auto& [name, value] : url.parameters) {
    text += fmt::format("{}{}={}", separator, name,
                        contains(secrets, name) ? "redacted" : percent_encode(value, ":/[]"));
    separator = '&';
  }
  return text;
}

}  // namespace tailrace
