#include "format/debezium/debezium_config.h"

#include "base/error.h"
#include "format/java/java_text.h"

namespace tailrace::debezium {

Config Config::read(java::Settings& settings) {
  const auto converter = [&](const std::string& side) {
    return Converter{settings.flag(side + ".converter.schemas.enable", true),
                     settings.flag(side + ".converter.replace.null.with.default", true)};
  };
  const std::optional<Flavor> connectors[] = {std::nullopt, Flavor::mysql, Flavor::mariadb};
  Config config{
      .topic_prefix = settings.text("topic.prefix", "tailrace"),
      .connector = connectors[settings.choice("connector", {"auto", "mysql", "mariadb"})],
      .key = converter("key"),
      .value = converter("value"),
      .has_tombstones = settings.flag("tombstones.on.delete", true),
      .decimals =
          settings.choice<Decimals>("decimal.handling.mode", {"precise", "double", "string"}),
      .binaries = settings.choice<Binaries>("binary.handling.mode", {"bytes", "base64", "hex"}),
      .is_bigint_precise =
          settings.choice<bool>("bigint.unsigned.handling.mode", {"long", "precise"}),
      .has_connect_times =
          settings.choice<bool>("time.precision.mode", {"adaptive_time_microseconds", "connect"}),
      .adjusts_years = settings.flag("enable.time.adjuster", true),
      .boolean_columns = settings.list("boolean.columns"),
      .owed_tombstone = settings.text("owed.tombstone")};
  if (config.topic_prefix.empty() || java::topic_name(config.topic_prefix) != config.topic_prefix) {
    throw UsageError{"topic.prefix is empty, or holds what a topic's name cannot",
                     Fix{"use letters, digits, dots, _ and -"}};
  }
  return config;
}

Config Config::of(const Properties& given) {
  java::Settings settings{given};
  Config config = read(settings);
  settings.refuse_the_rest();
  return config;
}

std::string Config::topic_of(const TableName& table) const {
  return java::topic_name(topic_prefix + "." + table.text());
}

}  // namespace tailrace::debezium
