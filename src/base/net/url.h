#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace {

struct Endpoint {
  std::string host;  // An IPv6 address comes without its brackets.
  std::optional<std::uint16_t> port;

  // `host`, `host:port` or `[::1]:port`.
  [[nodiscard]] std::string text() const;

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

// `scheme://user:password@host:port/path?name=value&...`, every part percent-decoded. A `+`
// stays a `+`. It may hold secrets, so nothing prints one whole.
struct Url {
  std::string scheme;  // Lower case.
  std::string user;
  std::optional<std::string> password;
  std::string host;  // These two are the first endpoint's.
  std::optional<std::uint16_t> port;
  std::vector<Endpoint> endpoints;
  std::string path;  // Empty, or with its leading slash.
  std::map<std::string, std::string, std::less<>> parameters;

  // Removes a parameter and returns its value, so that what is left at the end is unknown.
  std::optional<std::string> take(std::string_view name);
};

enum class Hosts { one, several };  // Several have commas between them.

// Throws UsageError, which says which part is wrong and how to write it, without quoting any of
// `text`: a slip can put a password in any part. `role` reads like "the source URL".
[[nodiscard]] Url parse_url(std::string_view text, std::string_view role, Hosts hosts = Hosts::one);

// Whether `host` is `localhost` or a loopback address. No name is looked up.
[[nodiscard]] bool names_loopback(const std::string& host);

// Encodes all but `A-Za-z0-9-._~` and the characters of `keep`, in upper-case hex.
[[nodiscard]] std::string percent_encode(std::string_view text, std::string_view keep = {});

}  // namespace tailrace
