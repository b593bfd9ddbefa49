#include "compat/adopt/connect_worker.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/io/file.h"
#include "base/settings/settings.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "compat/adopt/foreign_config.h"
#include "compat/adopt/offsets_file.h"
#include "compat/connect/connect_api.h"
#include "format/java/java_text.h"

namespace tailrace::migrate {
namespace {

constexpr std::uint64_t max_offsets_file_bytes = 256 << 20;

// Also below a comment, so that the error is the JSON parser's.
bool looks_like_json(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view content = trim_typed(line);
    if (content.find_first_not_of("#/*") == 0) return content.front() == '{';
  }
  return false;
}

Properties read_connector_file(const std::string& file) {
  const std::string text = read_typed_file(file);
  if (!looks_like_json(text)) return read_properties(file);
  Settings whole{text, file};
  std::optional<Settings> config = whole.take_group("config");
  Properties all;
  all.merge((config ? *config : whole).take_all_text());
  if (const auto name = whole.take_text("name")) all["name"] = *name;
  return all;
}

std::map<std::string, std::string> read_offsets_file(const std::string& path) try {
  const File file{path, O_RDONLY};
  if (file.size() > max_offsets_file_bytes) {
    throw DecodeError{fmt::format("it has over {} MiB", max_offsets_file_bytes >> 20)};
  }
  std::string contents(file.size(), '\0');
  contents.resize(file.read_at(0, contents.data(), contents.size()));
  return parse_offsets_file(contents);
} catch (const Error& error) {
  throw Error{fmt::format("cannot read Connect's offsets in {}: {}", path, error.what()),
              Fix{"run this on the worker's machine and in its folder, once it has stopped"}};
}

// A listener without a host, or with the wildcard address, is on every interface.
std::string own_rest_url(const Properties& settings) {
  const std::string listeners =
      property_or(settings, "listeners", "http://:" + property_or(settings, "rest.port", "8083"));
  std::string url = lower_case(trim(cut(listeners, ',').before));
  for (const std::string_view any : {"//:", "//0.0.0.0:"}) {
    if (const std::size_t at = url.find(any); at != std::string::npos)
      url.replace(at, any.size(), "//localhost:");
  }
  return url;
}

}  // namespace

ConnectWorker::ConnectWorker(std::string file, std::stop_token stop)
    : file_{std::move(file)}, settings_{read_properties(file_)}, stop_{std::move(stop)} {
  if (!is_standalone() || settings_.contains("offset.storage.file.filename")) return;
  throw Error{file_ + " has neither offset.storage.topic nor offset.storage.file.filename",
              Fix{"give --worker the properties that Kafka Connect was started with"}};
}

Properties ConnectWorker::connector_config(const std::string& connector_file) const {
  Properties connector = read_connector_file(connector_file);
  // A converter's settings come from wherever its class is named, and from there alone.
  for (const std::string converter : {"key.converter", "value.converter", "header.converter"}) {
    if (connector.contains(converter)) continue;
    std::erase_if(connector, [&](const auto& each) { return each.first.starts_with(converter); });
    for (const auto& each : settings_) {
      if (each.first.starts_with(converter)) connector.insert(each);
    }
  }
  return connector;
}

KafkaAccess ConnectWorker::access(const Properties& settings) const {
  return KafkaAccess::of(property_or(settings, "bootstrap.servers", "localhost:9092"), settings,
                         file_);
}

KafkaAccess ConnectWorker::producer_access(const Properties& connector) const {
  Properties producer = under(connector, "producer.override.");
  producer.merge(under(settings_, "producer."));
  producer.emplace("bootstrap.servers",
                   property_or(settings_, "bootstrap.servers", "localhost:9092"));
  require_usual_producer(producer);
  return access(producer);
}

bool ConnectWorker::is_running(const std::string& connector, const std::string& connect_url) const {
  if (!connect_url.empty()) return is_connector_live(connect_url, connector, stop_);
  if (is_standalone()) {
    try {
      return is_connector_live(own_rest_url(settings_), connector, stop_);
    } catch (const ConnectUnreachable&) {
      return false;
    }
  }
  const std::string group = property_or(settings_, "group.id", "");
  KafkaCluster cluster{access(settings_), stop_};
  // This fails for a group that the user may not see, where a listing only leaves it out.
  std::ignore = cluster.committed_offsets(group);
  if (cluster.members_of(group) == 0) return false;
  throw Error{fmt::format("workers of the group {} are up, so the connector may be running", group),
              Fix{"give their REST API with --connect-url, or stop them"}};
}

void ConnectWorker::require_stopped(const std::string& connector,
                                    const std::string& connect_url) const {
  if (!is_running(connector, connect_url)) return;
  throw Error{fmt::format("the connector {} is running, so its position is not final", connector),
              Fix{"stop it with PUT /connectors/NAME/stop, or its worker with SIGTERM; a pause is "
                  "not enough"}};
}

std::string ConnectWorker::stored_offset(const Properties& connector,
                                         const std::string& partition) const {
  const std::string name = property_or(connector, "name", "");
  const std::string key = fmt::format("[{},{}]", java::quoted(name), partition);
  const std::string old_key = R"({"schema":null,"payload":)" + key + "}";
  const auto is_its_key = [&](Bytes found) { return found == key || found == old_key; };
  if (is_standalone()) {
    for (const auto& [found, value] :
         read_offsets_file(settings_.at("offset.storage.file.filename"))) {
      if (is_its_key(found)) return value;
    }
  } else {
    // A topic of the connector's own comes before the workers'.
    const std::pair<KafkaAccess, std::string> topics[] = {
        {producer_access(connector), property_or(connector, "offsets.storage.topic", "")},
        {access(settings_), settings_.at("offset.storage.topic")}};
    for (const auto& [where, topic] : topics) {
      if (topic.empty()) continue;
      const auto latest = KafkaCluster{where, stop_}.latest_values(topic, is_its_key);
      if (!latest.empty() && !latest.begin()->second.second.empty())
        return latest.begin()->second.second;
    }
  }
  throw Error{
      fmt::format("Connect has stored no position under {}", key),
      Fix{"check the connector's name and topic.prefix, and that --worker is its worker's file"}};
}

}  // namespace tailrace::migrate
