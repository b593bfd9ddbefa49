#include "server/funnel_config.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "compat/maxscale/address.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

constexpr const char* usual_path = "config/default.yml";

// An override may be what kept cdc-funnel on loopback, or away from the wrong server.
void refuse_overrides(const std::string& path) {
  std::vector<std::string> unread;
  const char* environment = std::getenv("NODE_ENV");
  for (const std::string name : {"local", environment != nullptr ? environment : "development"}) {
    for (const char* extension : {".yml", ".yaml", ".json", ".js"}) {
      const fs::path file = fs::path{path}.replace_filename(name + extension);
      if (std::error_code ignored; file != path && fs::exists(file, ignored))
        unread.push_back(file);
    }
  }
  for (const char* name : {"NODE_CONFIG", "NODE_CONFIG_DIR"}) {
    if (std::getenv(name) != nullptr) unread.emplace_back(name);
  }
  if (unread.empty()) return;
  throw UsageError{
      fmt::format("cdc-funnel would read {} too, but tailrace reads only {}", join(unread, " and "),
                  path),
      Fix{"merge all the settings into a file of another name, and give that as --config"}};
}

// In cdc-funnel, any value but exactly `sse` meant JSON lines, and its clients rely on that.
bool means_sse(const ConfigValue& value) {
  if (value.text != "sse" && value.text != "json") {
    log::warn("{} is not exactly sse, so it gives JSON lines, as it did in cdc-funnel",
              value.origin);
  }
  return value.text == "sse";
}

}  // namespace

std::optional<std::string> find_funnel_file() {
  std::error_code ignored;
  return fs::exists(usual_path, ignored) ? std::optional{usual_path} : std::nullopt;
}

void apply_funnel_values(ServerConfig& config, std::vector<ConfigValue>& values,
                         const std::string& path) {
  const auto is_of_source = [](const ConfigValue& value) {
    return value.key.starts_with("source.");
  };
  if (std::ranges::none_of(values, is_of_source)) return;
  if (fs::path{path}.stem() == "default") refuse_overrides(path);
  config.is_funnel = true;
  config.listen.host = "0.0.0.0";
  config.streams = {.is_sse = false, .skip_headers = false, .has_gaps = false};

  net::HostAndPort upstream{.port = 4001};
  std::string user;
  std::string password;
  std::vector<std::string> parameters;
  for (const ConfigValue& value : values) {
    const std::string text{trim_typed(value.text)};
    try {
      if (value.key == "source.user") user = text;
      if (value.key == "source.password") password = value.text;
      if (value.key == "source.host") upstream.host = net::HostAndPort::parse_host(text);
      if (value.key == "source.port") upstream.port = net::HostAndPort::parse_port(text);
      if (value.key == "source.skip_headers") config.streams.skip_headers = parse_switch(text);
      if (value.key == "source.uuid") parameters.push_back("uuid=" + percent_encode(text));
      if (value.key == "source.merge_wait")
        parameters.push_back("merge-wait=" + percent_encode(text));
      // Tried one by one, so that an error has its line.
      if (!parameters.empty()) std::ignore = open_source("maxscale://u@h?" + parameters.back(), {});
      if (value.key == "listen.format") config.streams.is_sse = means_sse(value);
    } catch (const UsageError& error) {
      throw UsageError{fmt::format("{}: {}", value.origin, error.what()), error.fix()};
    }
  }
  if (user.empty()) {
    throw UsageError{path + " has no source.user", Fix{"give a user of MaxScale's cdcusers file"}};
  }
  config.service.sources["default"] =
      fmt::format("maxscale://{}:{}@{}?{}", percent_encode(user), percent_encode(password),
                  upstream.text(), join(parameters, "&"));
  std::erase_if(values,
                [&](auto& value) { return is_of_source(value) || value.key == "listen.format"; });
}

void require_streamable_for_funnel(const ServerConfig& config) {
  if (!config.is_funnel || config.names_streamable || !config.token.empty()) return;
  if (maxscale::is_url(config.service.sources.at("default"))) return;
  throw UsageError{
      "cdc-funnel's config lets anyone, and any web page, read the streams, and this source "
      "would give them every table",
      Fix{"list the tables under streamable in the config, or in TAILRACE_STREAMABLE"}};
}

}  // namespace tailrace
