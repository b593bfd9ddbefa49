#include "format/debezium/debezium_config.h"

#include "base/error.h"
#include "format/debezium/column_rules.h"
#include "format/debezium/transforms/transform.h"
#include "format/java/java_text.h"

namespace tailrace::debezium {

Config Config::read(Settings& settings, const Properties& secrets) {
  const auto converter = [&](const std::string& side) {
    const auto kind = settings.take_choice<Converter::Kind>(
        side + ".converter", {"org.apache.kafka.connect.json.JsonConverter",
                              "org.apache.kafka.connect.storage.StringConverter"});
    return Converter{kind,
                     settings.take_boolean(side + ".converter.schemas.enable", true) &&
                         kind != Converter::Kind::string,
                     settings.take_boolean(side + ".converter.replace.null.with.default", true)};
  };
  const std::optional<Flavor> connectors[] = {std::nullopt, Flavor::mysql, Flavor::mariadb};
  Config config{
      .topic_prefix = settings.take_text("topic.prefix").value_or("tailrace"),
      .connector = connectors[settings.take_choice("connector", {"auto", "mysql", "mariadb"})],
      .key = converter("key"),
      .value = converter("value"),
      .has_tombstones = settings.take_boolean("tombstones.on.delete", true),
      .decimals =
          settings.take_choice<Decimals>("decimal.handling.mode", {"precise", "double", "string"}),
      .binaries =
          settings.take_choice<Binaries>("binary.handling.mode", {"bytes", "base64", "hex"}),
      .is_bigint_precise =
          settings.take_choice<bool>("bigint.unsigned.handling.mode", {"long", "precise"}),
      .has_connect_times = settings.take_choice<bool>("time.precision.mode",
                                                      {"adaptive_time_microseconds", "connect"}),
      .adjusts_years = settings.take_boolean("enable.time.adjuster", true),
      .boolean_columns = settings.take_list("boolean.columns"),
      .owed_tombstone = settings.take_text("owed.tombstone").value_or(""),
      .sent_records = settings.take_count("owed.after.records").value_or(1)};
  config.columns = std::make_shared<const ColumnRules>(settings, secrets);
  read_transforms(settings, config);
  if (config.topic_prefix.empty() || java::topic_name(config.topic_prefix) != config.topic_prefix) {
    throw UsageError{"topic.prefix is empty, or holds what a topic's name cannot",
                     Fix{"use letters, digits, dots, _ and -"}};
  }
  return config;
}

Config Config::of(const Properties& given, const Properties& secrets) {
  Settings settings = java_settings(given);
  Config config = read(settings, secrets);
  settings.refuse_the_rest();
  return config;
}

std::string Config::topic_of(const TableName& table) const {
  return java::topic_name(topic_prefix + "." + table.text());
}

}  // namespace tailrace::debezium
