#include "compat/adopt/foreign_config.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::migrate {

Properties under(const Properties& all, std::string_view prefix) {
  Properties found;
  for (const auto& [name, value] : all) {
    if (name.starts_with(prefix)) found[name.substr(prefix.size())] = value;
  }
  return found;
}

Properties asked_of(const Properties& all, const Settings& settings) {
  Properties found;
  for (const std::string& name : settings.asked()) {
    if (all.contains(name)) found[name] = trim(all.at(name));
  }
  return found;
}

void refuse_unreproduced(const Properties& all, const Settings& settings, std::string_view harmless,
                         const std::string& file) {
  const std::vector<std::string_view> patterns = split(harmless, ' ');
  std::vector<std::string> names;
  for (const auto& setting : all) {
    const std::string& name = setting.first;
    const auto matches = [&](std::string_view pattern) {
      if (const Cut only = cut(pattern, '='); only.after)
        return name == only.before && equal_ignoring_case(trim(setting.second), *only.after);
      return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                    : name == pattern;
    };
    if (trim(setting.second).empty() || std::ranges::count(settings.asked(), name) != 0) continue;
    if (std::ranges::none_of(patterns, matches)) names.push_back(name);
  }
  if (names.empty()) return;
  throw Error{
      fmt::format("{} sets {}, which tailrace would not reproduce", file, join(names, ", ")),
      Fix{"if your consumers can do without, adopt from a copy of the file that leaves it "
          "out; docs/adopt.md lists what carries over"}};
}

void require_usual_producer(const Properties& producer) {
  for (const char* name : {"partitioner.class", "partitioner.ignore.keys", "interceptor.classes"}) {
    const std::string value = property_or(producer, name, "");
    if (value.empty() || value == "false" || value.ends_with(".DefaultPartitioner")) continue;
    throw Error{fmt::format("the Kafka producer has {}, which tailrace would not reproduce", name),
                Fix{"if your consumers can do without, adopt from a copy that leaves it out"}};
  }
}

std::string ServerLogin::url() const {
  const auto needs_source = [](std::string_view why) {
    return Error{std::string{why}, Fix{"give the server with --source mysql://user@host:port"}};
  };
  if (host.empty() || user.empty()) throw needs_source("the config names no server, or no user");
  if ((host + port + user + password).find("${") != std::string::npos) {
    throw needs_source("the config has a ${placeholder} in the server's login");
  }
  if (ssl_mode.starts_with("verify")) {
    throw needs_source("the config verifies the server by a Java trust store");
  }
  log::info("logging in to {}:{} as the config says; --source would take its place", host, port);
  const bool is_ipv6 = host.find(':') != std::string::npos && !host.starts_with('[');
  return fmt::format("mysql://{}:{}@{}:{}/?ssl-mode={}", percent_encode(user),
                     percent_encode(password), is_ipv6 ? "[" + host + "]" : host, port, ssl_mode);
}

}  // namespace tailrace::migrate
