#include "compat/adopt/debezium.h"

#include <fmt/core.h>

#include <boost/json.hpp>

#include "base/log.h"
#include "base/text/text.h"
#include "compat/adopt/adopt.h"
#include "compat/adopt/connect_worker.h"
#include "compat/adopt/foreign_config.h"
#include "format/avro/binary.h"
#include "format/debezium/column_rules.h"
#include "format/debezium/layout.h"
#include "format/java/java_text.h"

namespace tailrace::migrate {
namespace {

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

// The key's schema, or else the names of its members.
std::string form_of_key(Bytes key) {
  if (key.starts_with('\0')) return std::string{key.substr(0, avro::header_bytes)};
  if (constexpr Bytes as_text = "Struct{"; key.starts_with(as_text)) return std::string{as_text};
  if (key.starts_with(R"({"schema":{)"))
    return std::string{key.substr(0, key.find(R"(,"payload":)"))};
  boost::json::error_code error;
  const boost::json::value parsed = boost::json::parse(key, error);
  if (!parsed.is_object()) return std::string{key};
  boost::json::array names;
  for (const auto& member : parsed.get_object()) names.emplace_back(member.key());
  return boost::json::serialize(names);
}

// A feed would pause at the first row of such a table.
void require_fitting_tables(const AdoptionPlan& adoption, const debezium::Config& config,
                            Source& source) {
  for (const TableName& table : adoption.tables()) {
    const SchemaPtr today = source.schema(table);
    if (!today) continue;
    std::ignore = adoption.encoder_for(*today);
    const debezium::Layout layout = debezium::Layout::of(*today, config);
    if (!layout.misfit.empty()) {
      throw Error{fmt::format("the rows of {} could not be sent: {}", table.text(), layout.misfit),
                  Fix{"keep the transform off this table with a predicate, or narrow "
                      "table.include.list"}};
    }
    for (const std::size_t i : layout.key_columns) {
      const std::string& column = today->columns[i].name;
      if (layout.payload || !config.columns->conceals(table, column)) continue;
      log::warn("{}.{} is masked or left out only in values: keys show it, as Debezium's did",
                table.text(), column);
    }
  }
}

// All of a key's bytes decide its partition. Several tables may share a topic.
void require_same_key_forms(const AdoptionPlan& adoption, Source& source, const SentRecords& sent) {
  std::map<std::string, std::set<std::string>> forms;  // By topic.
  for (const TableName& table : adoption.tables()) {
    for (const std::string& topic : adoption.topics_of(table)) {
      const SchemaPtr schema = sent.last_keys().contains(topic) ? source.schema(table) : nullptr;
      if (!schema) continue;
      const std::vector<Value> nulls(schema->columns.size());
      Buffer ours;
      try {
        adoption.encoder_for(*schema)->append_key(ours, {.after = nulls});
      } catch (const DecodeError&) {
        // Avro has no null for a required field, but the id of its schema comes first.
        if (!ours.view().starts_with('\0')) throw;
      }
      forms[topic].insert(form_of_key(ours.view()));
    }
  }
  for (const auto& [topic, ours] : forms) {
    if (ours.contains(form_of_key(sent.last_keys().at(topic)))) continue;
    throw Error{fmt::format("the last key in {} is not of the form that tailrace would write, so "
                            "its keys would move to other partitions",
                            topic),
                Fix{"check key.converter's settings; if the table's key has changed since, let the "
                    "connector send one more of its rows"}};
  }
}

// Before 3.2, unwrapping drops deletes by default. From then on it makes them tombstones, and does
// not read its two older settings.
void settle_deletes(AdoptionPlan& adoption, const Properties& envelope, const SentRecords& sent) {
  for (const auto& [name, value] : envelope) {
    if (!name.ends_with(".type") || !value.ends_with(".ExtractNewRecordState")) continue;
    const std::string prefix = name.substr(0, name.rfind('.') + 1);
    const auto is_set = [&](const char* setting) {
      return !property_or(envelope, prefix + setting, "").empty();
    };
    if (is_set("delete.tombstone.handling.mode")) continue;
    const bool has_older = is_set("delete.handling.mode") || is_set("drop.tombstones");
    if (!sent.has_context_headers()) {
      throw Error{fmt::format("{} treats deletes as its release of Debezium does, and the topics "
                              "have no record to tell that by",
                              prefix.substr(0, prefix.size() - 1)),
                  Fix{fmt::format("adopt from a copy that sets {}delete.tombstone.handling.mode; "
                                  "the default is tombstone from 3.2 on, and drop before",
                                  prefix)}};
    }
    if (*sent.has_context_headers() && has_older) {
      log::warn(
          "this Debezium has not read {0}delete.handling.mode or {0}drop.tombstones, and "
          "the statement does as it did",
          prefix);
      for (const char* older : {"delete.handling.mode", "drop.tombstones"})
        adoption.configure(prefix + older, std::nullopt);
    } else if (!*sent.has_context_headers() && !has_older) {
      adoption.configure(prefix + "delete.tombstone.handling.mode", "drop");
    }
  }
}

RecordForm form_of_records(const debezium::Config& config, AvroRegistry* registry) {
  RecordForm form{config.has_tombstones, config.keeps_envelopes, config.has_outbox,
                  config.unsteady_fields};
  constexpr auto in_avro = debezium::Config::Converter::Kind::avro;
  const auto as_json = [registry](Bytes record) { return registry->json_of(record); };
  if (config.key.kind == in_avro) form.key_as_json = as_json;
  if (config.value.kind == in_avro) form.value_as_json = as_json;
  return form;
}

void ask_for_salts(const Properties& salts) {
  Properties blanks = salts;
  for (auto& [name, value] : blanks) value = "...";
  if (blanks.empty()) return;
  log::warn("put the salts of the masks into envelope_secrets, where it reads 'redacted', as {}",
            spelling(blanks));
}

}  // namespace

std::string adopt_debezium(const AdoptOptions& options, const std::stop_token& stop) {
  const ConnectWorker worker{options.worker, stop};
  Properties connector = worker.connector_config(options.config);
  const Properties salts = normalize_debezium(connector);
  for (const char* name : {"name", "connector.class", "topic.prefix"}) {
    if (connector.contains(name)) continue;
    throw Error{
        fmt::format("{} has no {}", options.config, name),
        Fix{"give the connector's config, as properties or as the JSON of GET /connectors/NAME"}};
  }
  Settings settings = java_settings(connector);
  const debezium::Config config = debezium::Config::read(settings, salts);
  Properties envelope = asked_of(connector, settings);
  std::erase_if(envelope, [](const auto& each) {
    return each.first.ends_with(".converter") && each.second.ends_with(".JsonConverter");
  });
  std::optional<AvroRegistry> registry;
  if (config.has_avro()) {
    registry.emplace(settings, config);
    // With format = avro, these would have other defaults than Debezium's.
    for (const char* side : {"key.converter", "value.converter"})
      envelope.emplace(side, "org.apache.kafka.connect.json.JsonConverter");
    envelope.emplace("schema.name.adjustment.mode", "none");
  }
  const bool is_mariadbs = settings.take_choice<bool>(
      "connector.class", {"io.debezium.connector.mysql.MySqlConnector",
                          "io.debezium.connector.mariadb.MariaDbConnector"});
  envelope["connector"] = is_mariadbs ? "mariadb" : "mysql";
  const DebeziumTables tables{settings};
  refuse_unknown_to_debezium(connector, settings, options.config);
  const KafkaAccess kafka = worker.producer_access(connector);

  worker.require_stopped(connector.at("name"), options.connect_url);
  const DebeziumOffset offset = DebeziumOffset::parse(
      worker.stored_offset(connector, R"({"server":)" + java::quoted(config.topic_prefix) + "}"));

  const std::unique_ptr<Source> source = open_source(
      options.source.empty() ? debezium_login(settings).url() : options.source, {.stop = stop});
  TableChoice choice = tables.choose(*source);
  if (!envelope.contains("message.key.columns") && tables.exclude_columns(*source, choice))
    envelope.erase("column.exclude.list");
  if (const auto booleans = boolean_columns(connector, kafka, choice.filter, stop);
      !booleans.empty()) {
    envelope["boolean.columns"] = join(booleans, ",");
  }
  if (registry) registry->connect(stop);
  AvroRegistry* const avro = registry ? &*registry : nullptr;
  AdoptionPlan adoption{*source, std::move(choice), "debezium", envelope, salts, avro};
  require_fitting_tables(adoption, config, *source);
  KafkaCluster cluster{kafka, stop};
  SentRecords sent{cluster, adoption.topics(), form_of_records(config, avro)};
  settle_deletes(adoption, envelope, sent);
  require_same_key_forms(adoption, *source, sent);
  for (const TableName& table : adoption.find_cursor(offset.locate(*source), sent)) {
    log::warn(
        "{} was altered after changes that are still to be sent, so their records get today's "
        "defaults; to avoid that, let the connector catch up first",
        table.text());
  }
  warn_of_other_topics(settings, config.topic_prefix);
  ask_for_salts(salts);
  return adoption.statement(kafka);
}

}  // namespace tailrace::migrate
