#include <fmt/core.h>

#include <boost/json.hpp>
#include <set>

#include "base/log.h"
#include "base/settings/settings.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "copy/copy_options.h"

namespace tailrace::migrate {
namespace {

// Ghostferry passes over unknown keys, but a misspelt one may have been meant to narrow the copy.
void warn_or_refuse_the_rest(Settings& settings, std::string_view harmless) {
  const std::vector<std::string> paths = settings.rest();
  for (const std::string_view key : split(harmless, ' ')) settings.discard(key);
  settings.refuse_the_rest();
  for (const std::string& path : paths)
    log::warn("the Ghostferry setting {} has no effect in tailrace", path);
}

// Go merges the objects of a repeated key, and our parser keeps the last. `json` is valid.
void refuse_repeated_keys(std::string_view json, const std::string& path) {
  std::vector<std::set<std::string>> objects;
  std::string_view last_string;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '{') {
      objects.emplace_back();
    } else if (json[i] == '}') {
      objects.pop_back();
    } else if (json[i] == '"') {
      const std::size_t start = i;
      for (++i; json[i] != '"'; ++i) i += json[i] == '\\' ? 1 : 0;
      last_string = json.substr(start, i + 1 - start);
    } else if (json[i] == ':') {
      const std::string key{boost::json::parse(last_string).as_string()};
      if (objects.back().insert(key).second) continue;
      throw UsageError{
          fmt::format("{} has the key {} twice in one object", path, quoted_excerpt(key)),
          Fix{"merge the two"}};
    }
  }
}

[[noreturn]] void refuse_key(std::string_view key, std::string fix) {
  throw UsageError{fmt::format("tailrace cannot honour the Ghostferry setting {}", key),
                   Fix{std::move(fix)}};
}

// Refuses each of `keys` that has a value other than empty, false or zero.
void refuse_keys(Settings& settings, std::string_view keys, std::string_view fix) {
  for (const std::string_view key : split(keys, ' ')) {
    if (settings.discard(key)) refuse_key(key, std::string{fix});
  }
}

std::string server_url(Settings& config, const std::string& name) {
  std::optional<Settings> server = config.take_group(name);
  if (!server) config.refuse(name, "an object with Host, Port, User and Pass");
  const std::string host = server->take_text("Host").value_or("");
  const std::uint64_t port = server->take_count("Port").value_or(0);
  if (host.empty()) server->refuse("Host", "a host's name");
  if (port > UINT16_MAX) server->refuse("Port", "a number up to 65535");
  const std::string url = fmt::format(
      "mysql://{}:{}@", percent_encode(server->take_text("User").value_or("ghostferry")),
      percent_encode(server->take_text("Pass").value_or("")));
  const std::string net = server->take_text("Net").value_or("");
  if (!net.empty() && net != "tcp" && net != "unix") server->refuse("Net", "tcp or unix");
  std::string rest =
      net == "unix"
          ? "/?socket=" + percent_encode(host)
          : Endpoint{host, static_cast<std::uint16_t>(port == 0 ? 3306 : port)}.text() + "/?";
  if (std::optional<Settings> tls = server->take_group("TLS")) {
    if (tls->take_text("ServerName").value_or(host) != host)
      refuse_key(name + ".TLS.ServerName", "give that name as the Host");
    rest += "&ssl-mode=VERIFY_IDENTITY&ssl-ca=" +
            percent_encode(tls->take_text("CertPath").value_or(""));
    tls->refuse_the_rest();
  }
  if (std::optional<Settings> parameters = server->take_group("Params")) {
    parameters->discard("charset");  // Text is copied in its column's charset.
    if (!parameters->rest().empty())
      refuse_key(parameters->rest().front(), "take it out: tailrace sets its sessions up itself");
  }
  warn_or_refuse_the_rest(*server, "Collation ReadTimeout WriteTimeout Marginalia");
  return url + rest;
}

struct Selection {
  std::vector<std::string> only;
  std::vector<std::string> but;
  std::map<std::string, std::string> rewrites;
};

Selection read_selection(Settings& config, const std::string& name,
                         const std::string& older_rewrites) {
  Selection selection;
  if (std::optional<Settings> older = config.take_group(older_rewrites))
    selection.rewrites = older->take_all_text();
  std::optional<Settings> group = config.take_group(name);
  if (!group) return selection;
  selection.only = group->take_list("Whitelist");
  selection.but = group->take_list("Blacklist");
  if (!selection.only.empty() && !selection.but.empty())
    group->refuse("Blacklist", "either that or a Whitelist");
  if (std::optional<Settings> rewrites = group->take_group("Rewrites"))
    selection.rewrites = rewrites->take_all_text();
  // A slip here would copy every table.
  group->refuse_the_rest();
  return selection;
}

void read_tables(Settings& config, TableMove& move) {
  const Selection databases = read_selection(config, "Databases", "DatabaseRewrites");
  const Selection tables = read_selection(config, "Tables", "TableRewrites");
  const NamePattern any = NamePattern::anything();
  TableFilter& filter = move.filter;
  for (const std::string& name : databases.only)
    filter.tables.push_back({NamePattern::exactly(name), any});
  if (filter.tables.empty()) filter.tables.push_back({any, any});
  if (!tables.only.empty()) filter.bounds = std::exchange(filter.tables, {});
  for (const std::string& name : tables.only)
    filter.tables.push_back({any, NamePattern::exactly(name)});
  for (const std::string& name : databases.but)
    filter.excluded_tables.push_back({NamePattern::exactly(name), any});
  for (const std::string& name : tables.but)
    filter.excluded_tables.push_back({any, NamePattern::exactly(name)});
  for (const auto& [from, to] : databases.rewrites) move.target.renames.add({from, ""}, {to, ""});
  for (const auto& [from, to] : tables.rewrites) move.target.renames.add({"", from}, {"", to});
}

Hook read_hook(Settings& config, const std::string& name) {
  std::optional<Settings> call = config.take_group(name);
  if (!call) return {};
  Hook hook{call->take_text("URI").value_or(""), call->take_text("Payload").value_or("")};
  // Anything else would be run as a command.
  if (hook.is_given() && !hook.is_url()) call->refuse("URI", "an http:// or https:// URL");
  call->refuse_the_rest();
  return hook;
}

void read_listener(Settings& config, CopyOptions& options) {
  options.listen = config.take_text("ServerBindAddr").value_or("");
  if (std::optional<Settings> server = config.take_group("ControlServerConfig")) {
    options.listen = server->take_text("ServerBindAddr").value_or(options.listen);
    if (server->take_flag("Enabled") == false) options.listen.clear();
    warn_or_refuse_the_rest(*server, "WebBasedir CustomScripts");
  }
  if (options.listen.empty() || names_loopback(options.listen.substr(0, options.listen.rfind(':'))))
    return;
  log::warn(
      "the Ghostferry setting ServerBindAddr is not loopback, so it has no effect; give --listen");
  options.listen.clear();
}

constexpr std::string_view compare_all =
    "take it out: every column is copied and compared as it is stored";

void refuse_what_narrows(Settings& config) {
  refuse_keys(config, "ShardingValues", "move one tenant with each file, by its ShardingValue");
  refuse_keys(config, "CopyFilter TableFilter", "take it out: no file can set it");
  refuse_keys(config,
              "IgnoredColumnsForVerification CompressedColumnsForVerification "
              "IgnoredVerificationTables IgnoredVerificationColumns",
              compare_all);
  refuse_keys(config, "StateToResumeFrom",
              "finish that run with Ghostferry, or empty the target and take the key out");
}

void read_throttle(Settings& config, CopyOptions& options) {
  std::optional<Settings> throttle = config.take_group("Throttle");
  if (!throttle || throttle->rest().empty()) return;
  options.watched_replica = mysql::parse_server_address(server_url(*throttle, "Connection"));
  options.lag_query = throttle->take_text("Query").value_or("");
  if (options.lag_query.empty()) throttle->refuse("Query", "a SELECT of the lag in seconds");
  const std::optional<Setting> lag = throttle->take("MaxLag");
  options.max_lag =
      std::chrono::seconds{std::max<std::uint64_t>(lag ? lag->count(0, 86'400) : 0, 1)};
  warn_or_refuse_the_rest(*throttle, "UpdateInterval");
}

std::string take_name(Settings& settings, std::string_view key, std::string_view wanted) {
  std::string name = settings.take_text(key).value_or("");
  if (name.empty()) settings.refuse(key, wanted);
  return name;
}

void read_joined_tables(Settings& config, const std::string& database, TableMove& move) {
  std::optional<Settings> joined = config.take_group("JoinedTables");
  if (!joined) return;
  for (auto& [table, references] : joined->take_all_lists_of_groups()) {
    if (references.empty()) joined->refuse(table, "a list of {TableName, JoinColumn}");
    for (Settings& each : references) {
      TableName referrer{database, take_name(each, "TableName", "a table that refers to it")};
      std::string column = take_name(each, "JoinColumn", "the column that holds its key");
      each.refuse_the_rest();
      move.add_joined({database, table}, {std::move(referrer), std::move(column)});
    }
  }
}

// False for a file of copydb, which would pass over these keys and copy more than was meant.
bool read_sharding(Settings& config, TableMove& move) {
  Sharding sharding{.key = config.take_text("ShardingKey").value_or("")};
  if (sharding.key.empty()) {
    refuse_keys(config,
                "ShardingValue SourceDB TargetDB IncludedTables IgnoredTables JoinedTables "
                "PrimaryKeyTables",
                "add ShardingKey, to move a tenant; or choose and rename with the Whitelist, "
                "Blacklist and Rewrites of Databases and Tables");
    return false;
  }
  refuse_keys(config, "Databases Tables DatabaseRewrites",
              "with ShardingKey, use SourceDB, TargetDB, and IncludedTables or IgnoredTables");
  const auto value = parse_number<std::int64_t>(config.take_text("ShardingValue").value_or(""));
  // To Ghostferry, -1 says that there is none.
  if (!value || value == -1) config.refuse("ShardingValue", "the tenant's ShardingKey, an integer");
  sharding.value = *value;
  sharding.database = take_name(config, "SourceDB", "the database that has this ShardingKey");
  move.filter.tables = {{NamePattern::exactly(sharding.database), NamePattern::anything()}};
  move.target.renames.add({sharding.database, ""},
                          {take_name(config, "TargetDB", "the database on the target"), ""});
  if (std::optional<Settings> rewrites = config.take_group("TableRewrites")) {
    for (const auto& [from, to] : rewrites->take_all_text())
      move.target.renames.add({"", from}, {"", to});
  }
  sharding.expressions = config.take_list("IncludedTables");
  sharding.includes = !sharding.expressions.empty();
  if (std::vector<std::string> ignored = config.take_list("IgnoredTables"); !ignored.empty()) {
    if (sharding.includes) config.refuse("IgnoredTables", "either that or IncludedTables");
    sharding.expressions = std::move(ignored);
  }
  sharding.primary_key_tables = config.take_list("PrimaryKeyTables");
  read_joined_tables(config, sharding.database, move);
  move.sharding = std::move(sharding);
  return true;
}

// Each of these bounds a part of the pause, so the least of them serves for the whole.
void read_max_pause(Settings& config, CopyOptions& options) {
  std::set<Duration> downtimes;
  const auto take_downtime = [&](Settings& settings, std::string_view key) {
    const Duration downtime = settings.take_duration(key).value_or(Duration{});
    if (downtime != Duration{}) downtimes.insert(downtime);
  };
  take_downtime(config, "MaxExpectedVerifierDowntime");
  take_downtime(config, "WaitForReplicationTimeout");
  if (std::optional<Settings> verifier = config.take_group("InlineVerifierConfig")) {
    take_downtime(*verifier, "MaxExpectedDowntime");
    warn_or_refuse_the_rest(*verifier, "VerifyBinlogEventsInterval");
  }
  if (std::optional<Settings> verifier = config.take_group("IterativeVerifierConfig")) {
    take_downtime(*verifier, "MaxExpectedDowntime");
    refuse_keys(*verifier, "IgnoredTables IgnoredColumns TableColumnCompression", compare_all);
    warn_or_refuse_the_rest(*verifier, "Concurrency");
  }
  if (!downtimes.empty()) options.max_pause = std::min(options.max_pause, *downtimes.begin());
}

// These keys tune Ghostferry's own way of working, report on it, or turn off checks that we still
// make.
constexpr std::string_view harmless_keys =
    "AllowExistingTargetTable AllowSuperUserOnReadOnly BinlogEventBatchSize "
    "CascadingPaginationColumnConfig ControlServer ControlServerCustomScripts "
    "CutoverRetryWaitSeconds DBReadRetries DBWriteRetries DataIterationBatchSize "
    "DataIterationBatchSizePerTableOverride DoNotIncludeSchemaCacheInStateDump DumpStateOnSignal "
    "DumpStateToStdoutOnError EnablePProf EnableRowBatchSize ErrorCallback "
    "ForceIndexForVerification LogBackend LogLevel MaxCutoverRetries ProgressCallback "
    "ProgressReportFrequency ReplicatedMasterGTIDQuery ReplicatedMasterPositionQuery "
    "ShardedCopyFilterConfig SkipBinlogRowImageCheck SkipForeignKeyConstraintsCheck "
    "SkipTargetVerification "
    "SourceReplicationMaster StateCallback StateReportFrequency StatsDAddress "
    "TablesToBeCreatedFirst UpdatableConfig VerifierIterationConcurrency VerifierType WebBasedir";

}  // namespace

CopyOptions read_ghostferry_config(const std::string& path) {
  const std::string text = read_typed_file(path);
  Settings config{text, path};
  refuse_repeated_keys(text, path);
  refuse_what_narrows(config);
  CopyOptions options;
  TableMove& move = options.move;
  std::string source_url = server_url(config, "Source");
  if (const std::uint64_t id = config.take_count("MyServerId").value_or(0); id != 0) {
    source_url += fmt::format("&server-id={}", id);
  }
  move.sources = {mysql::parse_server_address(source_url)};
  move.target = mysql::Target::of(parse_url(server_url(config, "Target"), "the target"), false);
  const bool is_sharding = read_sharding(config, move);
  if (!is_sharding) read_tables(config, move);
  options.cuts_over = config.take_flag("AutomaticCutover").value_or(is_sharding);
  read_throttle(config, options);
  options.lock = read_hook(config, "CutoverLock");
  options.unlock = read_hook(config, "CutoverUnlock");
  read_max_pause(config, options);
  read_listener(config, options);
  if (config.take_flag("RunFerryFromReplica") == true) {
    options.primary = mysql::parse_server_address(server_url(config, "SourceReplicationMaster"));
  }
  const std::string mode = config.take_text("BinlogCoordinateMode").value_or("");
  if (mode == "gtid") options.feed_options["coordinates"] = "gtid";
  if (!mode.empty() && mode != "gtid" && mode != "file_position")
    config.refuse("BinlogCoordinateMode", "file_position or gtid");
  if (const std::uint64_t count = config.take_count("DataIterationConcurrency").value_or(0);
      count != 0) {
    options.feed_options["scan_parallelism"] = std::to_string(std::min<std::uint64_t>(count, 16));
  }
  warn_or_refuse_the_rest(config, harmless_keys);
  return options;
}

}  // namespace tailrace::migrate
