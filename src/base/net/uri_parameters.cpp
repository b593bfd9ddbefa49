#include "base/net/uri_parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/digest.h"
#include "base/error.h"
#include "base/settings/settings.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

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
  return Setting{.value = url.take(name).value_or("false"),
                 .complaint = fmt::format("the sink URI has a wrong value for {}", name)}
      .flag();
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

std::string fit_to_show(std::string text, const std::vector<std::string>& secrets) {
  constexpr std::size_t max_shown_bytes = 400;
  constexpr std::string_view mask = "redacted";
  for (const std::string& secret : secrets) {
    for (std::size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != text.npos;
         at += mask.size()) {
      text.replace(at, secret.size(), mask);
    }
  }
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  std::size_t size = std::min(text.size(), max_shown_bytes);
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;  // Not inside a UTF-8 character.
  return text.substr(0, size);
}

bool is_header_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c < 0x7f; });
}

std::map<std::string, std::string> parse_extra_headers(std::string_view json) {
  std::map<std::string, std::string> headers = Settings{json, "extra_headers"}.take_all_text();
  for (const auto& [name, value] : headers) {
    const auto is_odd = [](unsigned char c) { return c <= ' ' || c >= 0x7f || c == ':'; };
    if (name.empty() || std::ranges::any_of(name, is_odd) ||
        value.find_first_of(Bytes{"\r\n\0", 3}) != std::string::npos) {
      throw UsageError{"extra_headers has a name or a value that no header can have",
                       Fix{"leave out line breaks, and in names also spaces and colons"}};
    }
  }
  return headers;
}

Url parse_endpoint(const std::string& text, std::string_view parameter) {
  const bool has_scheme = text.find("://") != std::string::npos;
  Url endpoint = parse_url(has_scheme ? text : "https://" + text, parameter);
  if ((endpoint.scheme != "http" && endpoint.scheme != "https") || endpoint.host.empty() ||
      !is_made_of(endpoint.host, "-._:") || !endpoint.user.empty() || endpoint.password ||
      !endpoint.parameters.empty()) {
    throw UsageError{fmt::format("{} in the sink URI is not valid", parameter),
                     Fix{"write it like http://minio:9000 or https://store.example.com"}};
  }
  endpoint.host = lower_case(endpoint.host);
  if (endpoint.port == (endpoint.scheme == "http" ? 80 : 443)) endpoint.port.reset();
  while (endpoint.path.ends_with('/')) endpoint.path.pop_back();
  return endpoint;
}

std::string without_scheme(const Url& endpoint) {
  return Endpoint{endpoint.host, endpoint.port}.text() + percent_encode(endpoint.path, "/");
}

std::vector<std::string> parse_endpoint_list(std::string_view text) try {
  std::vector<std::string> list;
  for (const std::string_view entry : split(text, ',')) {
    std::string plain{trim(entry)};
    const std::size_t host = plain.find("://") == std::string::npos ? 0 : plain.find("://") + 3;
    const bool has_wildcard = plain.compare(host, 2, "*.") == 0;
    if (has_wildcard) plain.erase(host, 2);
    if (plain.starts_with("kafka://")) {
      const Url broker = parse_url(plain, "a broker");
      list.push_back((has_wildcard ? "kafka://*." : "kafka://") +
                     Endpoint{lower_case(broker.host), broker.port.value_or(9092)}.text());
      continue;
    }
    const Url endpoint = parse_endpoint(plain);
    list.push_back(endpoint.scheme + (has_wildcard ? "://*." : "://") + without_scheme(endpoint));
  }
  return list;
} catch (const UsageError&) {
  throw UsageError{
      "it is not a list of endpoints",
      Fix{"write each like http://minio:9000, https://*.s3.example.com or kafka://broker:9098"}};
}

bool is_listed_endpoint(std::span<const std::string> list, std::string_view endpoints) {
  return std::ranges::all_of(split(endpoints, ','), [&](std::string_view endpoint) {
    endpoint = trim(endpoint);
    const std::size_t host = endpoint.find("://") + 3;
    const std::size_t label_end = std::min(endpoint.find_first_of(".:/", host), endpoint.size());
    const std::string wildcard =
        fmt::format("{}*{}", endpoint.substr(0, host), endpoint.substr(label_end));
    return contains(list, endpoint) || contains(list, wildcard);
  });
}

}  // namespace tailrace
