#include "migrate/copy/ghostferry.h"

#include <fmt/core.h>

#include "base/json_settings.h"
#include "base/log.h"
#include "base/text.h"
#include "base/typed_text.h"

namespace tailrace::migrate {
namespace {

void name_the_rest(const JsonSettings& settings) {
  for (const std::string& key : settings.rest()) {
    log::warn("the Ghostferry setting {} has no effect in tailrace", key);
  }
}

[[noreturn]] void refuse_key(std::string_view key, std::string fix) {
  throw UsageError{fmt::format("tailrace cannot honour the Ghostferry setting {}", key),
                   Fix{std::move(fix)}};
}

std::string server_url(JsonSettings& config, const std::string& name) {
  std::optional<JsonSettings> server = config.take_group(name);
  if (!server) config.refuse(name, "an object with Host, Port, User and Pass");
  const std::string host = server->take_text("Host").value_or("");
  const std::uint64_t port = server->take_count("Port").value_or(0);
  if (host.empty()) server->refuse("Host", "a host's name");
  if (port > UINT16_MAX) server->refuse("Port", "a number up to 65535");
  const std::string url = fmt::format(
      "mysql://{}:{}@", percent_encode(server->take_text("User").value_or("ghostferry")),
      percent_encode(server->take_text("Pass").value_or("")));
  std::string rest =
      server->take_text("Net") == "unix"
          ? "/?socket=" + percent_encode(host)
          : Endpoint{host, static_cast<std::uint16_t>(port == 0 ? 3306 : port)}.text() + "/?";
  if (std::optional<JsonSettings> tls = server->take_group("TLS")) {
    if (tls->take_text("ServerName").value_or(host) != host)
      refuse_key(name + ".TLS.ServerName", "give that name as the Host");
    rest += "&ssl-mode=VERIFY_IDENTITY&ssl-ca=" +
            percent_encode(tls->take_text("CertPath").value_or(""));
    name_the_rest(*tls);
  }
  if (std::optional<JsonSettings> parameters = server->take_group("Params")) {
    parameters->discard("charset");  // Text is copied in its own.
    if (!parameters->rest().empty())
      refuse_key(parameters->rest().front(), "take it out: tailrace sets its sessions up itself");
  }
  name_the_rest(*server);
  return url + rest;
}

struct Selection {
  std::vector<std::string> only;
  std::vector<std::string> but;
  std::map<std::string, std::string> rewrites;
};

Selection read_selection(JsonSettings& config, const std::string& name,
                         const std::string& older_rewrites) {
  Selection selection;
  if (std::optional<JsonSettings> older = config.take_group(older_rewrites))
    selection.rewrites = older->take_all_text();
  std::optional<JsonSettings> group = config.take_group(name);
  if (!group) return selection;
  selection.only = group->take_list("Whitelist");
  selection.but = group->take_list("Blacklist");
  if (!selection.only.empty() && !selection.but.empty())
    group->refuse("Blacklist", "either that or a Whitelist");
  if (std::optional<JsonSettings> rewrites = group->take_group("Rewrites"))
    selection.rewrites = rewrites->take_all_text();
  // A slip here would copy every table.
  group->refuse_the_rest();
  return selection;
}

void read_tables(JsonSettings& config, TableMove& move) {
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

Hook read_hook(JsonSettings& config, const std::string& name) {
  std::optional<JsonSettings> call = config.take_group(name);
  if (!call) return {};
  Hook hook{call->take_text("URI").value_or(""), call->take_text("Payload").value_or("")};
  // Anything else would be run as a command.
  if (!hook.text.empty() && !hook.text.starts_with("http://") &&
      !hook.text.starts_with("https://")) {
    call->refuse("URI", "an http:// or https:// URL");
  }
  call->refuse_the_rest();
  return hook;
}

void read_listener(JsonSettings& config, CopyOptions& options) {
  options.listen = config.take_text("ServerBindAddr").value_or("");
  if (std::optional<JsonSettings> server = config.take_group("ControlServerConfig")) {
    options.listen = server->take_text("ServerBindAddr").value_or(options.listen);
    if (server->take_flag("Enabled") == false) options.listen.clear();
    name_the_rest(*server);
  }
  if (options.listen.empty() || names_loopback(options.listen.substr(0, options.listen.rfind(':'))))
    return;
  log::warn(
      "the Ghostferry setting ServerBindAddr is not loopback, so it has no effect; give --listen");
  options.listen.clear();
}

}  // namespace

CopyOptions read_ghostferry_config(const std::string& path) {
  JsonSettings config{read_typed_file(path), path};
  CopyOptions options;
  TableMove& move = options.move;
  std::string source_url = server_url(config, "Source");
  if (const std::uint64_t id = config.take_count("MyServerId").value_or(0); id != 0) {
    source_url += fmt::format("&server-id={}", id);
  }
  move.sources = {mysql::parse_server_address(source_url)};
  move.target = mysql::Target::of(parse_url(server_url(config, "Target"), "the target"), false);
  read_tables(config, move);
  options.cuts_over = config.take_flag("AutomaticCutover").value_or(false);
  options.lock = read_hook(config, "CutoverLock");
  options.unlock = read_hook(config, "CutoverUnlock");
  options.unlock.means_success = true;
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
  if (config.discard("StateToResumeFrom")) {
    refuse_key("StateToResumeFrom",
               "finish that run with Ghostferry, or empty the target and take the key out");
  }
  for (const char* key : {"IgnoredColumnsForVerification", "CompressedColumnsForVerification"}) {
    if (config.discard(key))
      refuse_key(key, "take it out: every column is copied and compared as it is stored");
  }
  name_the_rest(config);
  return options;
}

}  // namespace tailrace::migrate
