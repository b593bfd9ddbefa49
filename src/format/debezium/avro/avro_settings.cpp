#include "format/debezium/avro/avro_settings.h"

#include <fmt/core.h>

namespace tailrace::debezium {
namespace {

void read_confluents(Settings& settings, const std::string& prefix, AvroSettings& avro) {
  avro.subjects = settings.take_choice<AvroSettings::Subjects>(
      prefix + avro.side + ".subject.name.strategy",
      {"io.confluent.kafka.serializers.subject.TopicNameStrategy",
       "io.confluent.kafka.serializers.subject.RecordNameStrategy",
       "io.confluent.kafka.serializers.subject.TopicRecordNameStrategy"});
  avro.registers = settings.take_boolean(prefix + "auto.register.schemas", true);
  avro.replaces_null = !settings.take_boolean(prefix + "ignore.default.for.nullables", false);
  for (const char* name : {"use.latest.version", "normalize.schemas", "scrub.invalid.names"})
    std::ignore = settings.take_choice(prefix + name, {"false"});
}

void read_apicurios(Settings& settings, const std::string& prefix, AvroSettings& avro) {
  const std::string own = prefix + "apicurio.registry.";
  const bool has_legacy_ids = settings.take_choice<bool>(
      own + "id-handler", {"io.apicurio.registry.serde.DefaultIdHandler",
                           "io.apicurio.registry.serde.Legacy4ByteIdHandler"});
  const bool has_short_ids = settings.take_boolean(own + "as-confluent", false) || has_legacy_ids;
  if (!has_short_ids || settings.take_boolean(own + "headers.enabled", true) ||
      !settings.take_choice<bool>(own + "use-id", {"globalId", "contentId"})) {
    throw UsageError{
        fmt::format("tailrace reproduces Apicurio's {}.converter only with Confluent's ids: {}"
                    "as-confluent = true, headers.enabled = false and use-id = contentId",
                    avro.side, own),
        Fix{"move the connector and its consumers to those settings first"}};
  }
  avro.registers = settings.take_boolean(own + "auto-register", false);
  // A converter that registers its schemas never looks for the latest.
  if (settings.take_boolean(own + "find-latest", false) && !avro.registers)
    settings.refuse(own + "find-latest", "false");
}

}  // namespace

AvroSettings AvroSettings::read(Settings& settings, std::string side, bool is_apicurios) {
  const std::string prefix = side + ".converter.";
  AvroSettings avro{.side = std::move(side), .is_apicurios = is_apicurios};
  avro.has_metadata = settings.take_boolean(prefix + "connect.meta.data", true);
  (is_apicurios ? read_apicurios : read_confluents)(settings, prefix, avro);
  return avro;
}

}  // namespace tailrace::debezium
