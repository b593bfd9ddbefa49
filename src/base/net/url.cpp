#include "base/net/url.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view encode_credentials =
    "in a user name or password, percent-encode / as %2F, ? as %3F, # as %23 and % as %25";

// Splits first and decodes afterwards, so that an encoded separator is never taken for one.
class UrlParser {
 public:
  explicit UrlParser(std::string_view role) : role_{role} {}

  Url parse(std::string_view text, Hosts hosts) && {
    check_characters(text);
    const auto [location, query] = cut(read_scheme(text), '?');
    const std::string_view authority = location.substr(0, location.find('/'));
    const std::string_view path = location.substr(authority.size());

    // `user:12/34@host` also reads as the host `user`, the port 12 and a path.
    if (!authority.empty() && path.find('@') != npos && location.find(':') < location.rfind('@')) {
      fail("has an @ after a /, so it is unclear where the host starts",
           fmt::format("{}; in a path, write @ as %40", encode_credentials));
    }
    check_path(authority, path);
    const std::string_view endpoints = read_credentials(authority);
    for (const std::string_view endpoint :
         hosts == Hosts::one ? std::vector{endpoints} : split(endpoints, ',')) {
      if (endpoint.empty() && !endpoints.empty()) fail("has a comma without a host", "take it out");
      url_.port.reset();
      read_host_and_port(endpoint == endpoints ? endpoint : trim(endpoint));
      url_.endpoints.push_back({url_.host, url_.port});
    }
    url_.host = url_.endpoints.front().host;
    url_.port = url_.endpoints.front().port;
    url_.path = decode(path, "path");
    if (query) read_parameters(*query);
    return std::move(url_);
  }

 private:
  [[noreturn]] void fail(std::string_view problem, std::string_view fix) const {
    throw UsageError{fmt::format("{} {}", role_, problem), Fix{std::string{fix}}};
  }

  void check_characters(std::string_view text) const {
    if (std::ranges::any_of(text, [](unsigned char c) { return c < 0x20 || c == 0x7f; })) {
      fail("holds a line break, a tab or another control character", "write it on one line");
    }
    if (const auto lookalike = lookalike_at(text)) {
      fail(fmt::format("starts with {}", *lookalike), "type it again in plain characters");
    }
    if (text.find('#') != npos) fail("holds a #", "percent-encode it as %23");
  }

  // An HTTP URL's path and parameters are the receiver's own, and no message shows them.
  [[nodiscard]] bool is_http() const {
    return url_.scheme.ends_with("http") || url_.scheme.ends_with("https");
  }

  // Messages show a path, so a slip must not move a secret into it.
  void check_path(std::string_view authority, std::string_view path) const {
    if (is_http()) return;
    if (has_secret_parameter(path)) {
      fail("has parameters in its path", "start them with ?; in a path, write = as %3D");
    }
    const bool has_login =
        authority.empty() && !url_.scheme.ends_with("file") && path.find('@') != npos;
    if (has_login || path.find(":/") != npos) {
      fail("has a login or another URL in its path",
           "write two slashes after the scheme; in a path, write : as %3A and @ as %40");
    }
  }

  // Returns what follows `://`.
  std::string_view read_scheme(std::string_view text) {
    const std::size_t end = text.find("://");
    if (end == npos || end == 0 || !is_made_of(text.substr(0, end), "+-.")) {
      fail("does not start with a scheme and ://",
           "write it as scheme://user:password@host:port/path?name=value");
    }
    url_.scheme = lower_case(text.substr(0, end));
    return text.substr(end + 3);
  }

  // Returns the host and port. No host holds an @, so the last one ends the password.
  std::string_view read_credentials(std::string_view authority) {
    const std::size_t at = authority.rfind('@');
    if (at == npos) return authority;
    const auto [user, password] = cut(authority.substr(0, at), ':');
    url_.user = decode(user, "user name");
    if (password) url_.password = decode(*password, "password");
    // Messages show the user.
    if (!password && (user.find_first_of("; ") != npos || url_.user.find(':') != npos)) {
      fail("has a user name that may hold the password",
           "write user:password@host; in a user name, write ; as %3B and a space as %20");
    }
    return authority.substr(at + 1);
  }

  void read_host_and_port(std::string_view text) {
    if (text.starts_with('[')) return read_ipv6_and_port(text.substr(1));
    const auto [host, port] = cut(text, ':');
    if (port) read_port(*port);
    url_.host = decode(host, "host");
    if (!is_made_of(url_.host, "-._~")) {
      fail("has a host with a character that no host name has",
           fmt::format("give one host name or address; {}", encode_credentials));
    }
  }

  void read_ipv6_and_port(std::string_view text) {
    const auto [address, rest] = cut(text, ']');
    if (!rest || address.find(':') == npos || !is_made_of(address, ":.%-_") ||
        !(rest->empty() || rest->starts_with(':'))) {
      fail("has a malformed IPv6 address", "write it as in [::1]:3306");
    }
    url_.host = decode(address, "host");
    if (!rest->empty()) read_port(rest->substr(1));
  }

  void read_port(std::string_view text) {
    url_.port = parse_number<std::uint16_t>(text);
    if (url_.port.value_or(0) == 0) {
      fail("has a port that is not a number from 1 to 65535",
           fmt::format("write user:password@host:port, with an IPv6 address in brackets; {}",
                       encode_credentials));
    }
  }

  void read_parameters(std::string_view query) {
    for (const std::string_view parameter : split(query, '&')) {
      if (parameter.empty()) continue;
      const std::size_t ordinal = url_.parameters.size() + 1;
      const auto [encoded_name, value] = cut(parameter, '=');
      std::string name = decode(encoded_name, "parameters");
      if (!value || name.empty() || !is_made_of(name, "-._")) {
        fail(fmt::format("has a parameter (number {}) that is not name=value", ordinal),
             fmt::format("in a value, write & as %26; {}", encode_credentials));
      }
      if (!is_http() && has_secret_parameter(*value)) {
        fail(fmt::format("has a parameter (number {}) with another inside it", ordinal),
             "put & between parameters; in a value, write = as %3D");
      }
      if (!url_.parameters.emplace(std::move(name), decode(*value, "parameters")).second) {
        fail(fmt::format("has a parameter (number {}) that repeats an earlier one", ordinal),
             "give each parameter once");
      }
    }
  }

  [[nodiscard]] std::string decode(std::string_view text, std::string_view part) const {
    std::string result;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] != '%') {
        result += text[i];
        continue;
      }
      const std::string byte = from_hex(text.substr(i + 1, 2)).value_or("");
      if (byte.empty()) {
        fail(fmt::format("has a % in its {} that two hex digits do not follow", part),
             "percent-encode a plain % as %25");
      }
      // C libraries would silently cut the text there.
      if (byte.front() == '\0') {
        fail(fmt::format("has an encoded NUL in its {}", part), "percent-encode a plain % as %25");
      }
      result += byte;
      i += 2;
    }
    return result;
  }

  std::string_view role_;
  Url url_;
};

}  // namespace

std::optional<std::string> Url::take(std::string_view name) {
  const auto found = parameters.find(name);
  if (found == parameters.end()) return std::nullopt;
  return std::move(parameters.extract(found).mapped());
}

std::string Endpoint::text() const {
  const std::string name = host.find(':') == npos ? host : "[" + host + "]";
  return port ? fmt::format("{}:{}", name, *port) : name;
}

Url parse_url(std::string_view text, std::string_view role, Hosts hosts) {
  return UrlParser{role}.parse(trim_typed(text), hosts);
}

bool names_loopback(const std::string& host) {
  if (in_addr v4{}; inet_pton(AF_INET, host.c_str(), &v4) == 1) {
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr v6{}; inet_pton(AF_INET6, host.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return equal_ignoring_case(host, "localhost");
}

std::string percent_encode(std::string_view text, std::string_view keep) {
  std::string result;
  for (const char c : text) {
    if (is_made_of({&c, 1}, "-._~") || keep.find(c) != npos) {
      result += c;
    } else {
      result += fmt::format("%{:02X}", static_cast<std::uint8_t>(c));
    }
  }
  return result;
}

}  // namespace tailrace
