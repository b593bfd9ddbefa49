#include <fmt/core.h>

#include "base/log.h"
#include "base/text/text.h"
#include "compat/adopt/adopt.h"
#include "compat/adopt/adoption_plan.h"
#include "compat/adopt/foreign_config.h"
#include "compat/adopt/maxwell_tables.h"
#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/client/sql_text.h"
#include "format/maxwell/maxwell_config.h"

namespace tailrace::migrate {
namespace {

// A live Maxwell writes a heartbeat at least every 10 seconds, and looks at its clock every second.
constexpr Duration longest_heartbeat_gap = std::chrono::seconds{12};
constexpr Duration heartbeat_poll_period = std::chrono::milliseconds{250};

constexpr std::string_view harmless_to_maxwell =
    "host port user password ssl jdbc_options replication_* schema_host schema_port schema_user "
    "schema_password schema_ssl schema_jdbc_options replica_server_id log_level kafka.* "
    "kafka_version producer_ack_timeout ignore_producer_error dead_letter_topic ddl_kafka_topic "
    "bootstrapper metrics_* http_* master_recovery recapture_schema max_schemas "
    "buffer_memory_usage binlog_heartbeat binlog_event_queue_size ignore_missing_schema daemon "
    "output_ddl=false output_row_query=false output_schema_id=false output_push_timestamp=false "
    "encrypt=none";

// `role` is empty for the server of Maxwell's own tables.
ServerLogin maxwell_login(Settings& settings, const std::string& role) {
  const auto setting = [&](const std::string& name, const std::string& otherwise) {
    return settings.take_text(role + name).value_or(settings.take_text(name).value_or(otherwise));
  };
  return {setting("host", "localhost"), setting("port", "3306"), setting("user", ""),
          setting("password", ""), lower_case(setting("ssl", "preferred"))};
}

// One Maxwell's rows in its own database.
class MaxwellState {
 public:
  MaxwellState(const std::string& url, const std::string& database, const std::string& client,
               const std::stop_token& stop)
      : connection_{mysql::parse_server_address(url), mysql::ServerAddress{}.timeout, stop},
        database_{mysql::quote_name(database)},
        of_client_{" WHERE client_id = " + mysql::quote_text(client)},
        stop_{stop} {}

  void require_stopped() {
    const std::string question =
        "SELECT heartbeat FROM " + database_ + ".heartbeats" + of_client_ + " ORDER BY server_id";
    const mysql::Rows first = connection_.query(question);
    log::info("listening for Maxwell's heartbeat for {}", to_text(longest_heartbeat_gap));
    for (const Deadline end = Steady::now() + longest_heartbeat_gap; Steady::now() < end;) {
      sleep_for(heartbeat_poll_period, stop_);
      if (connection_.query(question) == first) continue;
      throw Error{"Maxwell is running, so its position is not final",
                  Fix{"stop it with SIGTERM, and wait for it to end"}};
    }
  }

  void refuse_unfinished_bootstrap() {
    const mysql::Rows rows =
        connection_.query("SELECT database_name, table_name FROM " + database_ + ".bootstrap" +
                          of_client_ + " AND is_complete = 0");
    if (rows.empty()) return;
    throw Error{
        fmt::format(
            "Maxwell has not finished its bootstrap of {}.{}, so Kafka lacks some of the rows",
            rows[0].at(0), rows[0].at(1)),
        Fix{"start it again until it has, or delete that row of " + database_ + ".bootstrap"}};
  }

  // Maxwell keeps a position for each server's id, or under 0 in GTID mode.
  std::pair<FileCoordinate, GtidSet> position(const std::string& server_id) {
    const mysql::Rows rows =
        connection_.query("SELECT binlog_file, binlog_position, gtid_set FROM " + database_ +
                          ".positions" + of_client_ + " AND server_id = " + server_id);
    if (rows.empty()) {
      throw Error{
          fmt::format("{}.positions has no row for this client_id and the server id {}", database_,
                      server_id),
          Fix{"check client_id and gtid_mode, and that this is the server that Maxwell read"}};
    }
    return {{rows[0][0], parse_number<std::uint64_t>(rows[0][1]).value_or(0)},
            GtidSet::parse(server_id == "0" ? rows[0][2] : "")};
  }

 private:
  mysql::Connection connection_;
  std::string database_;
  std::string of_client_;
  std::stop_token stop_;
};

std::string server_id_of(const std::string& url, const std::stop_token& stop) {
  const mysql::ServerAddress address = mysql::parse_server_address(url);
  return mysql::Connection{address, address.timeout, stop}.value("SELECT @@GLOBAL.server_id");
}

// The position follows the last rows event of a transaction that is wholly sent. Its GTID set may
// or may not have that transaction, so it serves only to show that the file is this server's.
StoredPosition locate(Source& source, const FileCoordinate& stored, const GtidSet& gtids) {
  const Position start =
      source.resolve(Around{stored}, gtids.empty() ? CoordinateMode::file : CoordinateMode::gtid);
  const auto is_inside = [=, name = source.name()](const TransactionInfo& first) {
    if (gtids.empty()) return first.begin < stored;
    GtidSet after = start.coordinate.gtids();
    if (first.gtid) after.add(*first.gtid);
    if (gtids.contains(start.coordinate.gtids()) && after.contains(gtids))
      return first.begin < stored;
    throw Error{
        fmt::format("Maxwell's position {} does not go with its GTIDs on {}", stored.text(), name),
        Fix{"give --source the server that it last read, or let it run on this one for a moment"}};
  };
  return {start, is_inside, [](const RowOrigin&) { return StoredPosition::Row::sent; }, true};
}

}  // namespace

std::string adopt_maxwell(const AdoptOptions& options, const std::stop_token& stop) {
  const Properties all = read_properties(options.config);
  Settings settings = java_settings(all);
  std::ignore = maxwell::Config::read(settings);
  const Properties envelope = asked_of(all, settings);
  if (settings.take_text("producer").value_or("") != "kafka" ||
      settings.take_text("kafka.bootstrap.servers").value_or("").empty()) {
    throw Error{options.config + " does not set producer=kafka and kafka.bootstrap.servers",
                Fix{"give Maxwell's config.properties, with its command line's options added"}};
  }
  const std::string database = settings.take_text("schema_database").value_or("maxwell");
  const std::string client = settings.take_text("client_id").value_or("maxwell");
  const bool by_gtid = settings.take_boolean("gtid_mode", false);
  const MaxwellTables tables{settings, database};
  refuse_unreproduced(all, settings, harmless_to_maxwell, options.config);
  const Properties producer = under(all, "kafka.");
  const KafkaAccess kafka =
      KafkaAccess::of(producer.at("bootstrap.servers"), producer, options.config);
  require_usual_producer(producer);

  const std::string source_url =
      options.source.empty() ? maxwell_login(settings, "replication_").url() : options.source;
  const bool has_own_server = !settings.take_text("replication_host").value_or("").empty();
  MaxwellState state{has_own_server ? maxwell_login(settings, "").url() : source_url, database,
                     client, stop};
  const std::unique_ptr<Source> source = open_source(source_url, {.stop = stop});
  AdoptionPlan adoption{*source, tables.choose(*source), "maxwell", envelope};
  KafkaCluster cluster{kafka, stop};
  SentRecords sent{cluster, adoption.topics(), {}};
  state.require_stopped();
  state.refuse_unfinished_bootstrap();
  const auto [stored, gtids] = state.position(by_gtid ? "0" : server_id_of(source_url, stop));
  adoption.find_cursor(locate(*source, stored, gtids), sent);
  return adoption.statement(kafka);
}

}  // namespace tailrace::migrate
