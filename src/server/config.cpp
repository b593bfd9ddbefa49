#include "server/config.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/net/uri_parameters.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "server/funnel_config.h"

namespace tailrace {
namespace {

using Text = const std::string&;

bool is_url(std::string_view text) { return text.find("://") != std::string_view::npos; }

// Later errors quote a path, and a URL may hold a password.
std::string parse_path(Text text) {
  if (may_hold_secret(text)) throw UsageError{"it is a URL", Fix{"give a path"}};
  return text;
}

std::string parse_source(Text text) {
  if (is_url(text)) std::ignore = parse_url(text, "the URL", Hosts::several);
  return text;
}

std::string parse_store(Text text) {
  std::ignore = store_name(text);
  return text;
}

std::string parse_token(Text text) {
  if (std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; })) return text;
  throw UsageError{"it holds a space or a character outside ASCII",
                   Fix{"use a text such as `openssl rand -hex 32` prints"}};
}

bool parse_is_sse(Text text) {
  if (equal_ignoring_case(text, "sse")) return true;
  if (equal_ignoring_case(text, "json")) return false;
  throw UsageError{"it is neither sse nor json", Fix{"give one of the two"}};
}

log::Format parse_log_format(Text text) {
  if (equal_ignoring_case(text, "text")) return log::Format::text;
  if (equal_ignoring_case(text, "json")) return log::Format::json;
  throw UsageError{"it is neither text nor json", Fix{"give one of the two"}};
}

struct ConfigRule {
  ConfigKey key;
  const char* variable;  // Null if only the file has it.
  void (*set)(ServerConfig&, Text);
};

using Config = ServerConfig&;
using enum ConfigKey::Shape;

constexpr ConfigRule settings[] = {
    {{"source"},
     "TAILRACE_SOURCE",
     [](Config c, Text text) { c.service.sources["default"] = parse_source(text); }},
    {{"sources", named_values}, nullptr, nullptr},
    {{"listen"},
     "TAILRACE_LISTEN",
     [](Config c, Text text) { c.listen = net::HostAndPort::parse(text); }},
    {{"listen.host"},
     nullptr,
     [](Config c, Text text) { c.listen.host = net::HostAndPort::parse_host(text); }},
    {{"listen.port"},
     nullptr,
     [](Config c, Text text) { c.listen.port = net::HostAndPort::parse_port(text); }},
    {{"listen.format"},
     nullptr,
     [](Config c, Text text) { c.streams.is_sse = parse_is_sse(text); }},
    {{"skip_headers"},
     nullptr,
     [](Config c, Text text) { c.streams.skip_headers = parse_switch(text); }},
    {{"cdc_listen"},
     "TAILRACE_CDC_LISTEN",
     [](Config c, Text text) { c.cdc_listen = net::HostAndPort::parse(text); }},
    {{"cdc_users"},
     "TAILRACE_CDC_USERS",
     [](Config c, Text text) { c.cdc_users = parse_path(text); }},
    {{"store"}, "TAILRACE_STORE", [](Config c, Text text) { c.store = parse_store(text); }},
    {{"external_io_dir"},
     "TAILRACE_EXTERNAL_IO_DIR",
     [](Config c, Text text) { c.service.external_io_dir = parse_path(text); }},
    {{"archive"},
     "TAILRACE_ARCHIVE",
     [](Config c, Text text) { c.service.archive = parse_path(text); }},
    {{"streamable", list},
     "TAILRACE_STREAMABLE",
     [](Config c, Text text) {
       c.service.streamable = parse_tables(parse_path(text), "");
       c.names_streamable = true;
     }},
    {{"implicit_auth_endpoints", list},
     "TAILRACE_IMPLICIT_AUTH_ENDPOINTS",
     [](Config c, Text text) { c.service.implicit_auth_endpoints = parse_endpoint_list(text); }},
    {{"token"}, "TAILRACE_TOKEN", [](Config c, Text text) { c.token = parse_token(text); }},
    {{"insecure"},
     "TAILRACE_INSECURE",
     [](Config c, Text text) { c.insecure = parse_switch(text); }},
    {{"tls.cert"}, "TAILRACE_TLS_CERT", [](Config c, Text text) { c.tls_cert = parse_path(text); }},
    {{"tls.key"}, "TAILRACE_TLS_KEY", [](Config c, Text text) { c.tls_key = parse_path(text); }},
    {{"log_format"},
     "TAILRACE_LOG_FORMAT",
     [](Config c, Text text) { c.log_format = parse_log_format(text); }},
};

void set_named_source(ServerConfig& config, const ConfigValue& value, Text text) {
  if (value.name == "default") {
    throw UsageError{"that name is taken", Fix{"give the default source as `source`"}};
  }
  config.service.sources[value.name] = parse_source(text);
}

void apply(ServerConfig& config, const ConfigValue& value) {
  try {
    const std::string text{trim_typed(value.text)};
    if (text.empty()) throw UsageError{"it is empty", Fix{"give it a value, or leave it out"}};
    if (const auto lookalike = lookalike_at(text)) {
      throw UsageError{fmt::format("it starts with {}", *lookalike),
                       Fix{"type it again in plain characters"}};
    }
    // A key pasted in place of its file's name must not reach a message.
    if (text.find('\n') != std::string::npos || text.starts_with("-----BEGIN")) {
      throw UsageError{"it has several lines, or is a PEM file's contents",
                       Fix{"write it on one line; for a file, give its path"}};
    }
    if (value.key == "sources") return set_named_source(config, value, text);
    const auto has_key = [&](const ConfigRule& setting) { return setting.key.path == value.key; };
    std::ranges::find_if(settings, has_key)->set(config, text);
  } catch (const UsageError& error) {
    throw UsageError{fmt::format("{}: {}", value.origin, error.what()), error.fix()};
  }
}

// An empty variable counts as unset, as templates leave it.
std::optional<std::string> variable(const char* name) {
  const char* value = name != nullptr ? std::getenv(name) : nullptr;
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string flag_for(std::string key) {
  if (key == "source") return "SOURCE";
  std::ranges::replace_if(
      key, [](char c) { return c == '.' || c == '_'; }, '-');
  return "--" + key;
}

std::string without_secrets(Text source) {
  if (!is_url(source)) {
    const bool is_path = source.find_first_of(":@=%") == std::string::npos;
    return is_path && !may_hold_secret(source) ? source : "...";
  }
  const Url url = parse_url(source, "the URL", Hosts::several);
  std::vector<std::string> hosts;
  for (const Endpoint& endpoint : url.endpoints) hosts.push_back(endpoint.text());
  // A webhook's URI may have been given by mistake.
  const bool has_database = url.scheme.find("http") == std::string::npos;
  return fmt::format("{}://{}@{}{}", url.scheme, url.user, join(hosts, ","),
                     has_database ? url.path : "");
}

}  // namespace

ServerConfig load_config(const std::optional<std::string>& file, const ConfigFlags& flags) {
  ServerConfig config;
  std::optional<std::string> path = file ? file : variable("TAILRACE_CONFIG");
  if (!path && !flags.contains("source") && !variable("TAILRACE_SOURCE")) path = find_funnel_file();
  if (path) {
    if (may_hold_secret(*path)) throw UsageError{"TAILRACE_CONFIG is a URL", Fix{"give a path"}};
    std::vector<ConfigKey> keys;
    for (const ConfigRule& setting : settings) keys.push_back(setting.key);
    keys.insert(keys.end(), funnel_keys.begin(), funnel_keys.end());
    std::vector<ConfigValue> values = read_config_file(*path, keys);
    apply_funnel_values(config, values, *path);
    for (const ConfigValue& value : values) apply(config, value);
  }
  for (const ConfigRule& setting : settings) {
    if (const auto text = variable(setting.variable)) {
      apply(config, {std::string{setting.key.path}, *text, setting.variable});
    }
  }
  for (const auto& [key, text] : flags) apply(config, {key, text, flag_for(key)});

  if (config.tls_cert.empty() != config.tls_key.empty()) {
    throw UsageError{config.tls_key.empty() ? "TLS has a certificate but no key"
                                            : "TLS has a key but no certificate",
                     Fix{"give both --tls-cert and --tls-key"}};
  }
  require_streamable_for_funnel(config);
  return config;
}

std::string describe(const ServerConfig& config) {
  std::string text;
  const auto add = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) text += fmt::format("{}: {}\n", key, value);
  };
  for (const auto& [name, url] : config.service.sources) {
    add(name == "default" ? "source" : "sources." + name, without_secrets(url));
  }
  std::vector<std::string> streamable;
  for (const TablePattern& table : config.service.streamable) streamable.push_back(table.text());
  add("listen", config.listen.text());
  add("listen.format", config.streams.is_sse ? "sse" : "json");
  add("skip_headers", config.streams.skip_headers ? "true" : "false");
  add("cdc_listen", config.cdc_listen ? config.cdc_listen->text() : "");
  add("cdc_users", config.cdc_listen ? config.cdc_users : "");
  add("store", config.is_funnel ? "" : store_name(config.store));
  add("external_io_dir", config.service.external_io_dir.string());
  add("archive", config.service.archive.value_or("").string());
  add("streamable", join(streamable, ", "));
  add("implicit_auth_endpoints", join(config.service.implicit_auth_endpoints, ", "));
  add("token", config.token.empty() ? "" : "(set)");
  add("insecure", config.insecure ? "true" : "false");
  add("tls.cert", config.tls_cert);
  add("tls.key", config.tls_key);
  add("log_format", config.log_format == log::Format::json ? "json" : "text");
  return text;
}

}  // namespace tailrace
