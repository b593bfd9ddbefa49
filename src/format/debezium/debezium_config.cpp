#include "format/debezium/debezium_config.h"

#include <algorithm>

#include "base/error.h"
#include "format/debezium/column_rules.h"
#include "format/debezium/transforms/transform.h"
#include "format/java/java_text.h"

namespace tailrace::debezium {

Config Config::read(Settings& settings, const Properties& secrets) {
  const auto converter = [&](const std::string& side) {
    const std::size_t named = settings.take_choice(
        side + ".converter", {"org.apache.kafka.connect.json.JsonConverter",
                              "org.apache.kafka.connect.storage.StringConverter",
                              confluent_converter, apicurio_converter});
    const auto kind = std::min(static_cast<Converter::Kind>(named), Converter::Kind::avro);
    Converter read{kind,
                   settings.take_boolean(side + ".converter.schemas.enable", true) &&
                       kind != Converter::Kind::string,
                   settings.take_boolean(side + ".converter.replace.null.with.default", true)};
    if (kind == Converter::Kind::avro) {
      read.has_schemas = true;
      read.avro = AvroSettings::read(settings, side, named != static_cast<std::size_t>(kind));
    }
    return read;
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
      .schema_names = take_adjustment(settings, "schema.name.adjustment.mode"),
      .field_names = take_adjustment(settings, "field.name.adjustment.mode"),
      .boolean_columns = settings.take_list("boolean.columns"),
      .owed_tombstone = settings.take_text("owed.tombstone").value_or(""),
      .sent_records = settings.take_count("owed.after.records").value_or(1)};
  if (config.has_avro() && config.field_names == NameAdjustment::none)
    config.field_names = NameAdjustment::avro;  // As in Debezium.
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
