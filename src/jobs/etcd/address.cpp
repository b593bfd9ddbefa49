#include "jobs/etcd/address.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/time_text.h"

namespace tailrace::etcd {
namespace {

constexpr std::uint16_t client_port = 2379;

std::chrono::seconds lease_of(const std::string& text) {
  const std::optional<Duration> lease = parse_duration(text);
  if (!lease || *lease < std::chrono::seconds{2} || *lease > std::chrono::minutes{10}) {
    throw UsageError{"the store's URL has a wrong value for lease",
                     Fix{"give a duration from 2s to 10m"}};
  }
  return std::chrono::ceil<std::chrono::seconds>(*lease);
}

void check_tls(const Address& address) {
  if (address.certificate_file.empty() != address.key_file.empty()) {
    throw UsageError{"the store's URL has only one of ssl-cert and ssl-key", Fix{"give both"}};
  }
  if (address.is_encrypted || (address.ca_file.empty() && address.key_file.empty())) return;
  throw UsageError{"the store's URL names certificates, but etcd:// is not encrypted",
                   Fix{"start it with etcds://"}};
}

}  // namespace

bool Address::is_url(std::string_view text) {
  const std::string lower = lower_case(text);
  return lower.starts_with("etcd://") || lower.starts_with("etcds://");
}

Address Address::parse(std::string_view text) {
  Url url = parse_url(text, "the store's URL", Hosts::several);
  if (url.host.empty() || url.user.empty() == url.password.has_value()) {
    throw UsageError{"the store's URL has no host, or only half a login",
                     Fix{"write it as etcd://user:password@host:2379,host:2379/prefix"}};
  }
  Address address{.is_encrypted = url.scheme == "etcds",
                  .endpoints = url.endpoints,
                  .user = url.user,
                  .password = url.password.value_or(""),
                  .prefix = url.path.size() > 1 ? url.path : "/tailrace",
                  .ca_file = url.take("ssl-ca").value_or(""),
                  .certificate_file = url.take("ssl-cert").value_or(""),
                  .key_file = url.take("ssl-key").value_or("")};
  if (!address.prefix.ends_with('/')) address.prefix += '/';
  for (Endpoint& endpoint : address.endpoints) endpoint.port = endpoint.port.value_or(client_port);
  if (const auto lease = url.take("lease")) address.lease = lease_of(*lease);
  if (!url.parameters.empty()) {
    throw UsageError{"the store's URL has an unknown parameter",
                     Fix{"its parameters are ssl-ca, ssl-cert, ssl-key and lease"}};
  }
  check_tls(address);
  return address;
}

std::string Address::name() const {
  std::vector<std::string> hosts;
  hosts.reserve(endpoints.size());
  for (const Endpoint& endpoint : endpoints) hosts.push_back(endpoint.text());
  return fmt::format("etcd{}://{}{}", is_encrypted ? "s" : "", join(hosts, ","),
                     prefix.substr(0, prefix.size() - 1));
}

}  // namespace tailrace::etcd
