#include "connectors/mysql/source/server_source.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text/text.h"
#include "change/gap.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/client/table_list.h"
#include "connectors/mysql/source/checks.h"
#include "connectors/mysql/source/log/log_reader.h"
#include "connectors/mysql/source/log/log_state.h"
#include "connectors/mysql/source/log/log_stream.h"
#include "connectors/mysql/source/log/seek.h"
#include "connectors/mysql/source/relay.h"
#include "connectors/mysql/source/scan/barrier.h"
#include "connectors/mysql/source/server_catalog.h"
#include "connectors/mysql/source/server_log.h"
#include "connectors/mysql/source/shared/server_share.h"

namespace tailrace::mysql {
namespace {

class ServerSource final : public BinlogSource {
 public:
  ServerSource(const ServerAddress& address, const SourceOptions& options)
      : link_{address, options.stop, share_of(options.share.get(), address)},
        log_{link_, options.archive},
        catalog_{link_} {}

  [[nodiscard]] std::string name() const override { return link_.address().name(); }
  [[nodiscard]] std::string default_database() const override { return link_.address().database; }
  [[nodiscard]] PositionSpec default_start() const override { return Now{}; }

  std::vector<Finding> check(TableFilter filter) override {
    const ServerLink::Visit visit{link_};
    const Variables settings = read_variables(link_.control());
    filter.ignore_case = ignores_case(settings);
    return check_everything(link_, settings, filter);
  }

  void prepare(TableFilter& filter, const Intent& intent) override {
    const ServerLink::Visit visit{link_};
    intent_ = intent;
    const Variables settings = read_variables(link_.control());
    if (intent.streams && !intent.is_new) await_binlog(link_.control(), settings);
    filter.ignore_case = ignores_case(settings);
    std::vector<Finding> findings = check_for(intent, link_, settings, filter);
    std::erase_if(findings, [&](const Finding& finding) {
      return finding.missing_table && was_there(*finding.missing_table, filter.ignore_case);
    });
    const auto failed = std::ranges::find(findings, Finding::Severity::failure, &Finding::severity);
    if (failed != findings.end()) {
      if (failed->is_unknown_table) throw UnknownTable{name() + ": " + failed->text, failed->fix};
      throw Error{name() + ": " + failed->text, failed->fix};
    }
    for (const Finding& finding : findings) {
      if (finding.severity != Finding::Severity::warning) continue;
      log::warn("{}", describe(Error{name() + ": " + finding.text, finding.fix}));
    }
  }

  std::vector<TableSummary> tables(const TableFilter& filter) override {
    const ServerLink::Visit visit{link_};
    if (intent_.streams && (intent_.scans || !intent_.is_new)) await_logged_tables();
    return visible_tables(filter);
  }

  SchemaPtr schema(const TableName& table) override {
    const std::optional<TableDefinition> definition = catalog_.read(table);
    return definition ? std::make_shared<const TableSchema>(definition->schema()) : nullptr;
  }

  std::optional<TableDescription> describe_table(const TableName& table) override {
    const ServerLink::Visit visit{link_};
    // A feed learns of these names from RENAME TABLE, which takes views and sequences too.
    const Rows type = link_.control().query("SELECT TABLE_TYPE" + from_catalog("TABLES", table));
    if (!type.empty() && (type[0][0] == "VIEW" || type[0][0] == "SEQUENCE")) return std::nullopt;
    return mysql::describe_table(link_.control(), table);
  }

  TableTraits column_traits(const TableName& table) override {
    const ServerLink::Visit visit{link_};
    return read_column_traits(link_.control(), table);
  }

  bool logs_cascades() override {
    const ServerLink::Visit visit{link_};
    return mysql::logs_cascades(read_variables(link_.control()));
  }

  std::string evaluate(const std::string& expression) override {
    const ServerLink::Visit visit{link_};
    Connection& connection = link_.control();
    try {
      return connection.value("SELECT " + expression);
    } catch (const SqlError& error) {
      // The server's own words may quote the row.
      throw DecodeError{
          fmt::format("the source's own SELECT fails on this value, with error {}", error.code())};
    }
  }

  std::string system_time_zone() override {
    const ServerLink::Visit visit{link_};
    return link_.control().value("SELECT @@system_time_zone");
  }

  Position resolve(const PositionSpec& spec, CoordinateMode mode) override {
    const ServerLink::Visit visit{link_};
    const bool by_gtid = mode == CoordinateMode::gtid;
    if (const auto* position = std::get_if<Position>(&spec)) {
      require_kind(position->coordinate);
      return *position;
    }
    if (std::holds_alternative<Now>(spec)) {
      const FileCoordinate end = log_end(link_.control());
      last_now_ = {{by_gtid ? Coordinate{log_.logged_gtids()} : Coordinate{end}}, end};
      return last_now_->first;
    }
    if (std::holds_alternative<Earliest>(spec)) {
      return {by_gtid ? Coordinate{log_.purged_gtids()} : Coordinate{log_.files().front().begin()}};
    }
    if (const auto* start = std::get_if<StartingWith>(&spec)) {
      return seek_number(log_, *start, mode, link_.stop());
    }
    if (const auto* around = std::get_if<Around>(&spec)) {
      require_kind(Coordinate{around->coordinate});
      return seek_around(log_, around->coordinate, mode, link_.stop());
    }
    const WallTime time = time_of(spec, *this);
    return seek_time(log_, time, mode, link_.stop(), most_sessions_at(time));
  }

  WallTime time() override {
    const ServerLink::Visit visit{link_};
    return server_time(link_.control());
  }

  std::optional<Watermark> now() override {
    const ServerLink::Visit visit{link_};
    Watermark watermark = server_watermark(link_.control());
    // A watermark promises that the log has all changes before it.
    if (unlogged_at_ && replicated_so_far(link_.control()) != *unlogged_at_) {
      require_relay(link_.control(), unlogged_at_);
    }
    return watermark;
  }

  std::optional<Duration> retention() override {
    const ServerLink::Visit visit{link_};
    return known_retention(read_variables(link_.control()));
  }

  void rest() override { link_.rest(); }

  std::unique_ptr<Stream> stream(const SourceCheckpoint& from,
                                 const StreamOptions& options) override {
    link_.start_over();
    unlogged_at_.reset();
    LogState details = LogState::of(from);
    const std::string identity = logging_server();
    const bool has_moved = !details.server.empty() && details.server != identity;
    if (has_moved && from.position.coordinate.mode() == CoordinateMode::file) {
      throw GapError{
          GapError::Kind::foreign_log,
          fmt::format("{} is a different server: it has {}, but the position {} is from the one "
                      "with {}",
                      name(), identity, from.position.text(), details.server),
          Fix{"a file coordinate holds only on the server that wrote it; connect to that one"}};
    }
    if (has_moved) {
      GtidSet delivered = from.position.coordinate.gtids();
      if (details.unfinished) delivered.add(*details.unfinished);
      log_.require_delivered(delivered);
    }
    details.server = identity;
    if (has_moved) details.replicated.reset();
    unlogged_at_ = details.replicated = relay_since(details.replicated);
    std::shared_ptr<Ring> ring;  // Held until the stream holds it.
    if (link_.share() != nullptr && options.durable) {
      ring = link_.share()->ring(log_, link_, true);
      if (from.position.coordinate.mode() == CoordinateMode::file && !details.gtids) {
        details.gtids = gtids_in_ring(ring, link_, from.position.coordinate.file());
      }
    }
    LogAccess access{&log_, &catalog_, needs_definitions(options), {}, link_.stop()};
    const auto recent = std::exchange(last_now_, {});
    if (options.durable && recent && recent->first == from.position)
      access.recent_start = recent->second;
    if (unlogged_at_) access.watch = [this] { watch_relay(); };
    return open_log_stream(access, from.position, std::move(details), options);
  }

  std::unique_ptr<Scanner> scanner(const TableFilter& filter, std::stop_token stop) override {
    return make_table_scanner(link_.copy_for_scans(std::move(stop)), filter);
  }

 private:
  std::size_t most_sessions_at(WallTime time) {
    Connection& server = link_.control();
    if (!server.is_mariadb()) return default_max_sessions;
    const auto status = [&](std::string_view name) {
      const Rows rows = server.query("SHOW GLOBAL STATUS LIKE " + quote_text(name));
      return parse_number<std::size_t>(rows.at(0).at(1)).value();
    };
    // The peak is reset with the other counters.
    const std::chrono::seconds counted(status("Uptime_since_flush_status"));
    if (server_time(server) - counted <= time) return status("Max_used_connections");
    return parse_number<std::size_t>(server.value("SELECT @@GLOBAL.max_connections")).value();
  }

  // Whether the log has anything of the table after the start, such as its DROP.
  bool was_there(const TableName& table, bool ignores_case) try {
    if (!intent_.start || intent_.scans || std::holds_alternative<Now>(*intent_.start))
      return false;
    const Coordinate from = resolve(*intent_.start, intent_.mode).coordinate;
    return has_changes(log_, {table}, ignores_case, from, log_end(link_.control()), link_.stop());
  } catch (const GapError&) {
    return false;
  }

  // Its identity.
  std::string logging_server() {
    const ServerLink::Visit visit{link_};
    await_binlog(link_.control(), read_variables(link_.control()));
    return link_.control().identity();
  }

  std::optional<std::string> relay_since(const std::optional<std::string>& unlogged_at) {
    const ServerLink::Visit visit{link_};
    return require_relay(link_.control(), unlogged_at);
  }

  // All the streams of one server share one query.
  void watch_relay() try {
    const auto ask = [&] {
      const ServerLink::Visit visit{link_};
      return replicated_so_far(link_.control());
    };
    ServerShare* share = link_.share();
    if ((share != nullptr ? share->replicated(ask) : ask()) != unlogged_at_)
      relay_since(unlogged_at_);
  } catch (const TransientError&) {  // NOLINT(bugprone-empty-catch): the dump notices an outage.
  }

  static bool ignores_case(const Variables& settings) {
    return settings["lower_case_table_names"] != "0";
  }

  // A table whose CREATE or RENAME is logged but not yet visible would be in neither the list of
  // those to scan nor the stream.
  void await_logged_tables() {
    const FileCoordinate end = log_end(link_.control());
    const Deadline deadline = Steady::now() + link_.address().timeout;
    while (!await_visibility(link_.control(), end, link_.stop())) {
      if (Steady::now() < deadline) continue;
      log::warn(
          "commits logged before {} may not be visible yet; if one of them creates or renames a "
          "watched table, rescan the feed once it has committed",
          end.text());
      return;
    }
  }

  std::vector<TableSummary> visible_tables(const TableFilter& filter) {
    std::vector<TableSummary> tables;
    for (const ListedTable& table : TableList{link_.control(), filter}.tables()) {
      if (!table.is_view && !table.is_sequence)
        tables.push_back({table.name, table.estimated_rows});
    }
    return tables;
  }

  void require_kind(const Coordinate& coordinate) {
    if (coordinate.mode() == CoordinateMode::file) {
      const std::string own = log_end(link_.control()).file;
      if (base_name(coordinate.file().file) == base_name(own)) return;
      throw Error{fmt::format("{} is not in the binlog of {}, whose files are named like {}",
                              coordinate.text(), name(), own),
                  Fix{"check that the coordinate is from this server"}};
    }
    const bool mariadb = link_.control().is_mariadb();
    if (mariadb ? coordinate.gtids().mysql().empty() : coordinate.gtids().mariadb().empty()) return;
    throw UsageError{
        fmt::format("{} is a {} coordinate, but {} is {}", coordinate.text(),
                    mariadb ? "MySQL" : "MariaDB", name(), mariadb ? "MariaDB" : "MySQL"),
        Fix{mariadb ? "give a GTID list such as 0-3000-7429"
                    : "give a GTID set such as SERVER_UUID:1-7429"}};
  }

  bool needs_definitions(const StreamOptions& options) {
    const ServerLink::Visit visit{link_};
    return options.schema_changes ||
           link_.control().value("SELECT @@GLOBAL.binlog_row_metadata") != "FULL";
  }

  ServerLink link_;
  ServerLog log_;
  ServerCatalog catalog_;
  Intent intent_;
  std::optional<std::pair<Position, FileCoordinate>>
      last_now_;                            // In the feed's mode, and in a file.
  std::optional<std::string> unlogged_at_;  // Of the latest stream, as `require_relay` gave it.
};

}  // namespace

std::unique_ptr<Source> open_server_source(const ServerAddress& address,
                                           const SourceOptions& options) {
  return std::make_unique<ServerSource>(address, options);
}

}  // namespace tailrace::mysql
