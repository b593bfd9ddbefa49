#include "jobs/served/connections.h"

#include "base/io/paths.h"
#include "base/log.h"
#include "base/net/uri_parameters.h"
#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "format/avro/registry.h"

namespace tailrace::served {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view registry_option = "confluent_schema_registry";

std::string shown_source_uri(const std::string& uri, const Source& source) {
  if (!Connections::is_source(uri)) return source.name();
  const Url url = parse_url(uri, "the source URL", Hosts::several);
  return fmt::format("{}://{}{}@{}{}", url.scheme, percent_encode(url.user),
                     url.password ? ":redacted" : "", source.name(), percent_encode(url.path, "/"));
}

}  // namespace

Connections::Connections(JobStore& store, const ServiceOptions& options)
    : store_{store}, options_{options} {
  for (const auto& [name, uri] : options.sources) entries_[name] = entry_of(name, uri, true);
  reload();
}

void Connections::reload() {
  const std::lock_guard in_step{store_mutex_};
  const std::map<std::string, std::string> stored = store_.connections();
  const std::lock_guard lock{mutex_};
  std::erase_if(entries_, [&](const auto& entry) {
    return !entry.second.is_configured && !stored.contains(entry.first);
  });
  for (const auto& [name, uri] : stored) {
    const auto known = entries_.find(name);
    if (options_.sources.contains(name)) {
      const log::QuietRepeats quiet;
      log::warn("the configured source {} hides the external connection of that name", name);
    } else if (known == entries_.end() || known->second.uri != uri) {
      // A later release may have stored a URI that we cannot read. Skip only that one.
      try {
        entries_[name] = entry_of(name, uri, false);
      } catch (const Error& error) {
        entries_.erase(name);
        const log::QuietRepeats quiet;
        log::warn("passing over the external connection {}: {}", name, describe(error));
      }
    }
  }
}

bool Connections::is_source(std::string_view uri) { return source_type_of(uri) != nullptr; }

bool Connections::is_registry(std::string_view uri) {
  const std::string scheme = lower_case(cut(trim_typed(uri), ':').before);
  return scheme == "http" || scheme == "https";
}

std::vector<std::uint64_t> Connections::jobs_with_option_for(const std::string& name) const {
  std::vector<std::uint64_t> ids;
  for (const Job& job : store_.jobs()) {
    const auto names_it = [&](std::string_view option) {
      const auto given = job.definition.options.find(option);
      return given != job.definition.options.end() &&
             trim_typed(given->second.value_or("")) == std::string{external_scheme} + name;
    };
    if (names_it(registry_option) || names_it("dead_letters")) ids.push_back(job.id);
  }
  return ids;
}

OptionList Connections::with_registry_url(OptionList options) const {
  const auto given = options.find(registry_option);
  const std::string url = given != options.end() ? given->second.value_or("") : "";
  if (!url.starts_with(external_scheme)) return options;
  const std::lock_guard lock{mutex_};
  const auto found = entries_.find(url.substr(external_scheme.size()));
  if (found == entries_.end() || !is_registry(found->second.uri)) {
    throw UsageError{"confluent_schema_registry names no external connection to a registry",
                     Fix{"CREATE EXTERNAL CONNECTION name AS 'https://...'"}};
  }
  given->second = found->second.uri;
  return options;
}

Connections::Entry Connections::entry_of(const std::string& name, const std::string& uri,
                                         bool is_configured) const {
  Entry entry{.listed = {.name = name, .is_source = is_configured || is_source(uri)},
              .uri = uri,
              .is_configured = is_configured};
  if (entry.listed.is_source) {
    entry.share = std::make_shared<SourceShare>();
    entry.listed.shown_uri = shown_source_uri(uri, *open(entry, {}));
  } else if (is_registry(uri)) {
    entry.listed.shown_uri = avro::RegistryAddress::parse(uri).url;
  } else {
    entry.listed.shown_uri = parse_sink_address(uri, options_.external_io_dir.string()).redacted;
  }
  return entry;
}

std::unique_ptr<Source> Connections::open(const Entry& entry, const std::stop_token& stop) const {
  const bool has_archive = entry.is_configured && entry.listed.name == default_source;
  return open_source(entry.uri, {.archive = has_archive ? options_.archive : std::nullopt,
                                 .stop = stop,
                                 .share = entry.share,
                                 .is_foreign = !entry.is_configured});
}

Connections::Entry Connections::get(const std::string& name, bool wants_source) const {
  const std::lock_guard lock{mutex_};
  std::vector<std::string> names;
  for (const auto& [known, entry] : entries_) {
    if (entry.listed.is_source != wants_source) continue;
    if (known == name) return entry;
    names.push_back(known);
  }
  const std::string create =
      fmt::format("CREATE EXTERNAL CONNECTION name AS '{}://...'", wants_source ? "mysql" : "s3");
  const std::string known = names.empty() ? create : "choose from " + join(names, ", ");
  if (wants_source && name == default_source) {
    throw UsageError{"this server has no default source",
                     Fix{"give tailrace serve a SOURCE, or add WITH source = 'name'; " + known}};
  }
  throw UsageError{fmt::format("there is no {} named {}", wants_source ? "source" : "sink",
                               quoted_excerpt(name)),
                   Fix{known}};
}

std::unique_ptr<Source> Connections::source(const std::string& name,
                                            const std::stop_token& stop) const {
  return open(get(name, true), stop);
}

// A signed request shows its receiver the key's id and the session token, and a token can be
// reused.
std::optional<UsageError> Connections::refusal_to_sign(const SinkAddress& sink) const {
  const std::optional<std::string>& endpoint = sink.implicit_auth_endpoint;
  if (!endpoint || is_listed_endpoint(options_.implicit_auth_endpoints, *endpoint)) {
    return std::nullopt;
  }
  return UsageError{
      fmt::format("this login would show this server's own credentials to {}", *endpoint),
      Fix{"give keys or a password in the URI, or add that to implicit_auth_endpoints in the "
          "server's config and restart it"}};
}

SinkAddress Connections::confined_sink(std::string_view uri) const {
  SinkAddress address = parse_sink_address(uri, options_.external_io_dir.string(), true);
  address.plan = [this, plan = address.plan](const OptionList& given, FeedOptions& feed) {
    return plan(with_registry_url(given), feed);
  };
  address.parse_other = [this](std::string_view other) { return sink(other); };
  if (const auto refusal = refusal_to_sign(address)) {
    address.plan = [refusal, plan = address.plan](const OptionList& given, FeedOptions& feed) {
      SinkPlan planned = plan(given, feed);
      planned.open = [refusal](const std::stop_token&) -> std::unique_ptr<Sink> {
        throw UsageError{*refusal};
      };
      return planned;
    };
  }
  if (address.folder && is_inside(*address.folder, private_folder_in(options_.external_io_dir))) {
    throw UsageError{address.folder->string() + " is among the server's own files",
                     Fix{"choose another folder"}};
  }
  if (!address.folder || is_inside(*address.folder, options_.external_io_dir)) return address;
  throw UsageError{
      fmt::format("{} is outside this server's --external-io-dir, {}", address.folder->string(),
                  fs::absolute(options_.external_io_dir).string()),
      Fix{"use a folder inside it, as nodelocal://1/folder is for files, or restart the server "
          "with another"}};
}

SinkAddress Connections::sink(std::string_view uri) const {
  if (!uri.starts_with(external_scheme)) return confined_sink(uri);
  const std::string name{uri.substr(external_scheme.size())};
  if (name.find_first_of(":@?") != std::string::npos) {
    throw UsageError{"external:// takes only a name", Fix{"write it like external://archive"}};
  }
  const std::optional<Listed> listed = find(name);  // A MySQL server can be a source or a sink.
  const bool is_listed_as_source = listed && listed->is_source && !options_.sources.contains(name);
  SinkAddress address = confined_sink(get(name, is_listed_as_source).uri);
  address.redacted = uri;
  return address;
}

SinkAddress Connections::usable_sink(std::string_view uri) const {
  SinkAddress address = sink(uri);
  if (const auto refusal = refusal_to_sign(address)) throw UsageError{*refusal};
  return address;
}

std::vector<Connections::Listed> Connections::list() const {
  const std::lock_guard lock{mutex_};
  std::vector<Listed> listed;
  listed.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) listed.push_back(entry.listed);
  return listed;
}

std::optional<Connections::Listed> Connections::find(const std::string& name) const {
  const std::lock_guard lock{mutex_};
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : std::optional{found->second.listed};
}

void Connections::refuse_configured(const std::string& name) const {
  if (!options_.sources.contains(name)) return;
  throw UsageError{"the source " + name + " comes from the server's command line or config",
                   Fix{"change it there, and restart the server"}};
}

void Connections::put(const std::string& name, const std::string& uri,
                      const std::stop_token& stop) {
  refuse_configured(name);
  if (name.empty() || name.size() > 128 || name.find_first_of(":@?/") != std::string::npos) {
    throw UsageError{"a connection's name has 1 to 128 bytes, and none of : @ ? /",
                     Fix{"choose one such as orders_replica"}};
  }
  Entry entry = entry_of(name, uri, false);
  if (entry.listed.is_source) {
    std::ignore = open(entry, stop)->time();
  } else if (is_registry(uri)) {
    try {
      avro::Registry{avro::RegistryAddress::parse(uri), stop}.probe();
    } catch (const Error& error) {
      throw Error{error.what(), Fix{"check the registry's URL and login; a webhook's URI starts "
                                    "with webhook-https://"}};
    }
  } else {
    plan_feed(confined_sink(uri), {}).sink.open(stop)->probe();
  }
  const std::lock_guard in_step{store_mutex_};
  store_.put_connection(name, uri);
  const std::lock_guard lock{mutex_};
  entries_[name] = std::move(entry);
}

void Connections::remove(const std::string& name) {
  refuse_configured(name);
  const std::lock_guard in_step{store_mutex_};
  store_.remove_connection(name);
  const std::lock_guard lock{mutex_};
  entries_.erase(name);
}

}  // namespace tailrace::served
