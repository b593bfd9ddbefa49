#include "compat/adopt/debezium.h"

#include <fmt/core.h>

#include <boost/json.hpp>

#include "base/log.h"
#include "base/text/text.h"
#include "compat/adopt/adopt.h"
#include "compat/adopt/connect_worker.h"
#include "compat/adopt/foreign_config.h"
#include "format/debezium/debezium_config.h"
#include "format/java/java_text.h"

namespace tailrace::migrate {
namespace {

// These settings say how the connector connects, starts and runs, and not what a row's record
// holds.
constexpr std::string_view harmless_to_debezium =
    "name tasks.max tasks.max.enforce database.* driver.* connect.* schema.history.* snapshot.* "
    "incremental.snapshot.* signal.* notification.* read.only heartbeat.* topic.heartbeat.prefix "
    "topic.transaction topic.creation.* topic.cache.size errors.* config.action.reload "
    "producer.override.* consumer.override.* admin.override.* exactly.once.support "
    "transaction.boundary* offsets.storage.topic max.batch.size max.queue.size* poll.interval.ms "
    "query.fetch.size min.row.count.to.stream.results binlog.* use.nongraceful.disconnect "
    "retriable.restart.connector.wait.ms streaming.delay.ms custom.metric.tags "
    "table.ignore.builtin "
    "event.processing.failure.handling.mode event.deserialization.failure.handling.mode "
    "event.converting.failure.handling.mode inconsistent.schema.handling.mode "
    "include.schema.changes key.converter.schemas.cache.size value.converter.schemas.cache.size "
    // Of these we reproduce one value only.
    "key.converter=org.apache.kafka.connect.json.JsonConverter key.converter.decimal.format=base64 "
    "value.converter=org.apache.kafka.connect.json.JsonConverter "
    "value.converter.decimal.format=base64 "
    "header.converter=org.apache.kafka.connect.storage.SimpleHeaderConverter "
    "topic.naming.strategy=io.debezium.schema.SchemaTopicNamingStrategy topic.delimiter=. "
    "skipped.operations=t include.query=false include.schema.comments=false "
    "provide.transaction.metadata=false skip.messages.without.change=false "
    "schema.name.adjustment.mode=none field.name.adjustment.mode=none gtid.source.includes=.*";

void warn_of_other_topics(Settings& settings, const std::string& prefix) {
  if (settings.take_boolean("include.schema.changes", true)) {
    log::warn("the topic {} will get no more schema changes", prefix);
  }
  if (settings.take_text("heartbeat.interval.ms").value_or("0") != "0")
    log::warn("there will be no more heartbeats");
  if (!settings.take_text("topic.creation.default.partitions").value_or("").empty()) {
    log::warn("a new table's topic will be made with the broker's defaults, not by topic.creation");
  }
}

ServerLogin debezium_login(Settings& settings) {
  std::string ssl_mode = lower_case(settings.take_text("database.ssl.mode").value_or("preferred"));
  if (ssl_mode == "disable") ssl_mode = "disabled";
  if (ssl_mode == "trust") ssl_mode = "required";
  return {settings.take_text("database.hostname").value_or(""),
          settings.take_text("database.port").value_or("3306"),
          settings.take_text("database.user").value_or(""),
          settings.take_text("database.password").value_or(""), ssl_mode};
}

void rename_first_release_settings(Properties& connector) {
  if (connector.contains("topic.prefix")) return;
  const auto rename = [&](const std::string& from, const std::string& to) {
    if (const auto old = connector.extract(from)) connector.emplace(to, old.mapped());
  };
  rename("database.server.name", "topic.prefix");
  for (const std::string kind : {"database", "table", "column"}) {
    rename(kind + ".whitelist", kind + ".include.list");
    rename(kind + ".blacklist", kind + ".exclude.list");
  }
}

// The key's schema, or else the names of its members.
std::string form_of_key(Bytes key) {
  if (key.starts_with(R"({"schema":{)"))
    return std::string{key.substr(0, key.find(R"(,"payload":)"))};
  boost::json::error_code error;
  const boost::json::value parsed = boost::json::parse(key, error);
  if (!parsed.is_object()) return std::string{key};
  boost::json::array names;
  for (const auto& member : parsed.get_object()) names.emplace_back(member.key());
  return boost::json::serialize(names);
}

// All of a key's bytes decide its partition.
void require_same_key_forms(const AdoptionPlan& adoption, const debezium::Config& config,
                            Source& source, const SentRecords& sent) {
  const std::map<std::string, std::string>& keys = sent.last_keys();
  for (const TableName& table : adoption.tables()) {
    const auto theirs = keys.find(config.topic_of(table));
    const SchemaPtr schema = theirs != keys.end() ? source.schema(table) : nullptr;
    if (!schema) continue;
    const std::vector<Value> nulls(schema->columns.size());
    Buffer ours;
    adoption.encoder_for(*schema)->append_key(ours, {.after = nulls});
    if (form_of_key(ours.view()) == form_of_key(theirs->second)) continue;
    throw Error{
        fmt::format("the last key in {} is not of the form that tailrace would write, so the "
                    "keys of {} would move to other partitions",
                    theirs->first, table.text()),
        Fix{"check key.converter's settings; if the table's key has changed since, let the "
            "connector send one more of its rows"}};
  }
}

}  // namespace

std::string adopt_debezium(const AdoptOptions& options, const std::stop_token& stop) {
  const ConnectWorker worker{options.worker, stop};
  Properties connector = worker.connector_config(options.config);
  rename_first_release_settings(connector);
  for (const char* name : {"name", "connector.class", "topic.prefix"}) {
    if (connector.contains(name)) continue;
    throw Error{
        fmt::format("{} has no {}", options.config, name),
        Fix{"give the connector's config, as properties or as the JSON of GET /connectors/NAME"}};
  }
  Settings settings = java_settings(connector);
  const debezium::Config config = debezium::Config::read(settings, {});
  Properties envelope = asked_of(connector, settings);
  const bool is_mariadbs = settings.take_choice<bool>(
      "connector.class", {"io.debezium.connector.mysql.MySqlConnector",
                          "io.debezium.connector.mariadb.MariaDbConnector"});
  envelope["connector"] = is_mariadbs ? "mariadb" : "mysql";
  const DebeziumTables tables{settings};
  refuse_unreproduced(connector, settings, harmless_to_debezium, options.config);
  const KafkaAccess kafka = worker.producer_access(connector);

  worker.require_stopped(connector.at("name"), options.connect_url);
  const DebeziumOffset offset = DebeziumOffset::parse(
      worker.stored_offset(connector, R"({"server":)" + java::quoted(config.topic_prefix) + "}"));

  const std::unique_ptr<Source> source = open_source(
      options.source.empty() ? debezium_login(settings).url() : options.source, {.stop = stop});
  TableChoice choice = tables.choose(*source);
  if (const auto booleans = boolean_columns(connector, kafka, choice.filter, stop);
      !booleans.empty()) {
    envelope["boolean.columns"] = join(booleans, ",");
  }
  AdoptionPlan adoption{*source, std::move(choice), "debezium", envelope};
  KafkaCluster cluster{kafka, stop};
  SentRecords sent{cluster, adoption.topics(), config.has_tombstones};
  require_same_key_forms(adoption, config, *source, sent);
  for (const TableName& table : adoption.find_cursor(offset.locate(*source), sent)) {
    log::warn(
        "{} was altered after changes that are still to be sent, so their records get today's "
        "defaults; to avoid that, let the connector catch up first",
        table.text());
  }
  warn_of_other_topics(settings, config.topic_prefix);
  return adoption.statement(kafka);
}

}  // namespace tailrace::migrate
