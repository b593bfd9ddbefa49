#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "compat/adopt/debezium.h"
#include "compat/adopt/foreign_config.h"
#include "format/debezium/column_rules.h"

namespace tailrace::migrate {
namespace {

constexpr std::string_view harmless_to_debezium =
    // These say how the connector connects, starts and runs, and not what a row's record holds.
    "name tasks.max tasks.max.enforce database.* driver.* connect.* schema.history.* snapshot.* "
    "incremental.snapshot.* signal.* notification.* read.only heartbeat.* topic.heartbeat.prefix "
    "topic.transaction topic.creation.* topic.cache.size errors.* config.action.reload "
    "producer.* consumer.* admin.* exactly.once.support transaction.boundary* "
    "offsets.storage.topic max.batch.size max.queue.size* poll.interval.ms query.fetch.size "
    "min.row.count.to.stream.results binlog.* use.nongraceful.disconnect "
    "retriable.restart.connector.wait.ms custom.retriable.exception streaming.delay.ms "
    "custom.metric.tags connection.validation.timeout.ms executor.shutdown.timeout.ms "
    "table.ignore.builtin gtid.new.channel.position gtid.source.filter.dml.events "
    "event.processing.failure.handling.mode event.deserialization.failure.handling.mode "
    "event.converting.failure.handling.mode inconsistent.schema.handling.mode "
    "include.schema.changes key.converter.schemas.cache.size value.converter.schemas.cache.size "
    "internal.database.history.* internal.schema.history.* internal.log.position.check.enable "
    "internal.advanced.metrics.enable transaction.metadata.factory "
    // These belong to a worker, to another database's connector or to another converter.
    "offset.* bootstrap.servers group.id plugin.path schemas.enable internal.key.converter* "
    "internal.value.converter* key.converter.schema.registry.url "
    "value.converter.schema.registry.url plugin.name slot.* publication.* hstore.handling.mode "
    "interval.handling.mode status.update.interval.ms unavailable.value.placeholder "
    "toasted.value.placeholder schema.exclude.list "
    // Of these we reproduce one value only.
    "key.converter.decimal.format=base64 value.converter.decimal.format=base64 "
    "key.converter.encoding=UTF-8 value.converter.encoding=UTF-8 "
    "header.converter=org.apache.kafka.connect.storage.SimpleHeaderConverter "
    "topic.naming.strategy=io.debezium.schema.DefaultTopicNamingStrategy topic.delimiter=. "
    "skipped.operations=t include.query=false include.schema.comments=false "
    "include.unknown.datatypes=false provide.transaction.metadata=false "
    "skip.messages.without.change=false sanitize.field.names=false source.struct.version=v2 "
    "extended.headers.enabled=true openlineage.integration.enabled=false gtid.source.includes=.* "
    "sourceinfo.struct.maker=io.debezium.connector.mysql.MySqlSourceInfoStructMaker "
    "sourceinfo.struct.maker=io.debezium.connector.mariadb.MariaDbSourceInfoStructMaker";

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

// Connect also takes a class by its own name alone.
void spell_out_classes(Properties& connector) {
  constexpr std::string_view classes[] = {"io.debezium.connector.mysql.MySqlConnector",
                                          "io.debezium.connector.mariadb.MariaDbConnector",
                                          "org.apache.kafka.connect.json.JsonConverter",
                                          "org.apache.kafka.connect.storage.StringConverter"};
  for (auto& [name, value] : connector) {
    if (name != "connector.class" && !name.ends_with(".converter")) continue;
    for (const std::string_view whole : classes) {
      if (whole.ends_with(fmt::format(".{}", trim(value)))) value = whole;
    }
  }
}

// Connect reads the settings of those that `transforms` lists, and of the predicates that they
// name.
void drop_idle_transforms(Properties& connector) {
  std::vector<std::string> used;
  const std::string listed = property_or(connector, "transforms", "");
  for (const std::string_view name : split(listed, ',')) {
    const std::string prefix = fmt::format("transforms.{}.", trim(name));
    used.push_back(prefix);
    used.push_back(
        fmt::format("predicates.{}.", trim(property_or(connector, prefix + "predicate", ""))));
  }
  std::erase_if(connector, [&](const auto& setting) {
    const std::string& name = setting.first;
    return (name.starts_with("transforms.") || name.starts_with("predicates.")) &&
           std::ranges::none_of(used, [&](const auto& prefix) { return name.starts_with(prefix); });
  });
}

}  // namespace

Properties normalize_debezium(Properties& connector) {
  rename_first_release_settings(connector);
  spell_out_classes(connector);
  drop_idle_transforms(connector);

  Properties salts;
  std::map<std::string, std::string> names;  // By salt.
  for (auto& [name, value] : std::exchange(connector, {})) {
    const std::size_t at = debezium::salt_position(name);
    if (at == std::string::npos) {
      connector[name] = std::move(value);
      continue;
    }
    const std::string next = names.empty() ? "salt" : fmt::format("salt{}", names.size() + 1);
    const std::string& secret = names.try_emplace(name.substr(at), next).first->second;
    salts[secret] = name.substr(at);
    connector[fmt::format("{}${{{}}}", name.substr(0, at), secret)] = std::move(value);
  }
  return salts;
}

void refuse_unknown_to_debezium(const Properties& connector, const Settings& settings,
                                const std::string& file) {
  refuse_unreproduced(connector, settings, harmless_to_debezium, file);
}

}  // namespace tailrace::migrate
