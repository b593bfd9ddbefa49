#include "server/guards.h"

#include <openssl/crypto.h>

#include "base/digest.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

using http::Refusal;
using http::Status;

// Empty if the header is not one host, with or without a port.
std::string host_in(std::string_view header) {
  try {
    const bool has_port = header.find(':') != std::string_view::npos && !header.ends_with(']');
    return has_port ? net::HostAndPort::parse(header).host : net::HostAndPort::parse_host(header);
  } catch (const UsageError&) {
    return {};
  }
}

// The scheme is not compared, since a proxy may have ended TLS.
bool comes_from_another_site(const http::Request& request) {
  const std::string_view site = request.header("sec-fetch-site").value_or("none");
  if (site != "none" && site != "same-origin") return true;
  const auto origin = request.header("origin");
  if (!origin) return false;
  const std::string host{request.header("host").value_or("")};
  return !equal_ignoring_case(*origin, "http://" + host) &&
         !equal_ignoring_case(*origin, "https://" + host);
}

// Compares digests, so that the timing hides the length too.
bool equal_in_constant_time(std::string_view a, std::string_view b) {
  const auto first = sha256_hex(a);
  const auto second = sha256_hex(b);
  return CRYPTO_memcmp(first.data(), second.data(), first.size()) == 0;
}

}  // namespace

Guards::Guards(const ServerConfig& config, bool is_loopback)
    : is_loopback_{is_loopback},
      is_open_{config.is_funnel},
      own_host_{config.listen.host},
      token_{config.token} {
  if (is_open_ || is_loopback || !token_.empty() || config.insecure) return;
  throw UsageError{
      config.listen.text() + " is not loopback, so anyone who reaches it could read the source",
      Fix{"set TAILRACE_TOKEN to a long random text, or pass --insecure if the network is "
          "trusted"}};
}

void Guards::check_host(const http::Request& request) const {
  const auto header = request.header("host");
  if (is_open_ || !is_loopback_ || !header) return;
  const std::string host = host_in(*header);
  if (names_loopback(host) || equal_ignoring_case(host, own_host_)) return;
  throw Refusal{Status::forbidden,
                "this server listens on loopback, and the Host header names another machine",
                Fix{"reach it as localhost or 127.0.0.1"}};
}

void Guards::check_caller(const http::Request& request) const {
  // Behind a proxy the origins differ, and no other site's page has the token.
  if (!is_open_ && (is_loopback_ || token_.empty()) && comes_from_another_site(request)) {
    throw Refusal{Status::forbidden, "the request comes from a web page of another origin",
                  Fix{"use this server's own page at /ui/, tailrace sql or curl"}};
  }
  if (!token_.empty()) check_token(request);
}

void Guards::check_token(const http::Request& request) const {
  const auto [scheme, given] = cut(request.header("authorization").value_or(""), ' ');
  const bool has_token = given && equal_ignoring_case(scheme, "Bearer");
  if (has_token && equal_in_constant_time(trim(*given), token_)) return;
  throw Refusal{Status::unauthorized,
                has_token ? "the token is wrong" : "this server needs a token",
                Fix{"send the server's token as Authorization: Bearer TOKEN; "
                    "tailrace sql takes it from TAILRACE_TOKEN"},
                {{"WWW-Authenticate", "Bearer"}}};
}

}  // namespace tailrace
