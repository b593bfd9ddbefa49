// Kafka as a kind of sink: its URI and options.
#include <algorithm>
#include <bit>

#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "connectors/kafka/sink/producer.h"
#include "feed/sink_type.h"

namespace tailrace::kafka {
namespace {

const std::vector<std::string> secret_parameters{"sasl_password", "client_key", "client_cert",
                                                 "ca_cert"};

std::vector<std::string> known_parameters() {
  std::vector<std::string> names{"topic_prefix",   "topic_name", "tls_enabled",   "sasl_enabled",
                                 "sasl_mechanism", "sasl_user",  "sasl_password", "sasl_handshake"};
  names.insert(names.end(), tls_parameters.begin(), tls_parameters.end());
  return names;
}

void require_switch(const Url& url, const std::string& name, std::string_view prefix) {
  for (const auto& [given, value] : url.parameters) {
    if (!given.starts_with(prefix)) continue;
    throw UsageError{"the Kafka sink's " + given + " needs " + name + "=true", Fix{"add that"}};
  }
}

bool take_tls_settings(Url& url, ClientSettings& settings) {
  if (!take_flag(url, "tls_enabled")) {
    for (const char* prefix : {"ca_", "client_"}) require_switch(url, "tls_enabled", prefix);
    return false;
  }
  const TlsSettings tls = take_tls(url);
  if (!tls.ca.empty()) settings["ssl.ca.pem"] = tls.ca;
  if (!tls.key.empty()) {
    settings["ssl.certificate.pem"] = tls.certificate;
    settings["ssl.key.pem"] = tls.key;
  }
  if (tls.skips_verification) settings["enable.ssl.certificate.verification"] = "false";
  return true;
}

bool take_sasl_settings(Url& url, ClientSettings& settings) {
  if (!take_flag(url, "sasl_enabled")) {
    require_switch(url, "sasl_enabled", "sasl_");
    return false;
  }
  const std::string given = url.take("sasl_mechanism").value_or("PLAIN");
  for (const char* mechanism : {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}) {
    if (equal_ignoring_case(given, mechanism)) settings["sasl.mechanism"] = mechanism;
  }
  if (!settings.contains("sasl.mechanism")) {
    throw UsageError{"tailrace does not support that sasl_mechanism",
                     Fix{"use PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"}};
  }
  if (url.parameters.contains("sasl_handshake") && !take_flag(url, "sasl_handshake")) {
    throw UsageError{"tailrace always makes the SASL handshake", Fix{"leave out sasl_handshake"}};
  }
  settings["sasl.username"] = url.take("sasl_user").value_or("");
  settings["sasl.password"] = url.take("sasl_password").value_or("");
  if (!settings["sasl.username"].empty() && !settings["sasl.password"].empty()) return true;
  throw UsageError{"sasl_enabled needs sasl_user and sasl_password", Fix{"give both"}};
}

int read_acks(Settings& config) {
  const std::string acks = lower_case(config.take_text("RequiredAcks").value_or("all"));
  if (acks == "all" || acks == "-1") return -1;
  if (acks == "one" || acks == "1") return 1;
  if (acks == "none" || acks == "0") return 0;
  config.refuse("RequiredAcks", "ALL, ONE or NONE");
}

// CockroachDB's levels are those of Go's libraries, which have two more ways to count.
std::optional<std::int64_t> level_of(std::string_view codec, std::string_view text) {
  constexpr std::int64_t gzip_huffman_only = -2;
  constexpr std::uint64_t lz4_level_1 = 512;
  constexpr std::uint64_t lz4_level_9 = 131'072;
  const auto level = parse_number<std::int64_t>(text);
  if (codec == "gzip" && level == gzip_huffman_only) return 1;
  const auto bit = static_cast<std::uint64_t>(level.value_or(0));
  if (codec == "lz4" && bit >= lz4_level_1 && bit <= lz4_level_9 && std::has_single_bit(bit))
    return std::bit_width(bit / lz4_level_1);
  return level >= -1 && level <= 12 ? level : std::nullopt;
}

void read_config(const Setting& option, SinkOptions& options) {
  Settings config{option.text("{...}"), option.name};
  if (std::optional<Settings> flush = config.take_group("Flush")) {
    options.flush = FlushLimits::take(*flush);
    options.flush.messages = flush->take_count("MaxMessages").value_or(options.flush.messages);
    options.flush.bytes = flush->take_count("MaxBytes").value_or(options.flush.bytes);
    flush->refuse_the_rest();
  }
  options.required_acks = read_acks(config);
  options.compression = lower_case(config.take_text("Compression").value_or("none"));
  if (std::ranges::count(split("none gzip snappy lz4 zstd", ' '), options.compression) == 0) {
    config.refuse("Compression", "NONE, GZIP, SNAPPY, LZ4 or ZSTD");
  }
  if (const auto level = config.take_text("CompressionLevel")) {
    options.compression_level = level_of(options.compression, *level);
    if (!options.compression_level) {
      config.refuse("CompressionLevel",
                    "a number from -1 to 12, or one of CockroachDB's for the codec");
    }
  }
  options.client_id = config.take_text("ClientID").value_or(options.client_id);
  std::ignore = config.take_text("Version");  // The brokers are asked for theirs.
  config.refuse_the_rest();
}

void read_headers(const Setting& option, SinkOptions& options) {
  options.extra_headers = parse_extra_headers(option.text("{...}"));
}

constexpr std::string_view deliveries[] = {"exactly_once", "at_least_once"};
constexpr std::string_view algorithms[] = {"fnv-1a", "murmur2"};

constexpr OptionRule<SinkOptions> rules[] = {
    {{"kafka_sink_config"}, read_config},
    {{"delivery"}, read_word<&SinkOptions::delivery, deliveries>},
    {{"partition_alg"},
     read_word<&SinkOptions::partition_algorithm, algorithms>,
     spell_word<&SinkOptions::partition_algorithm, algorithms>},
    {{"extra_headers", OptionName::Use::secret}, read_headers},
};

SinkPlan plan(const Destination& destination, const OptionList& given, FeedOptions& feed) {
  SinkOptions options{read_shape(given, feed, "kafka")};
  // The programs whose envelopes we write use Kafka's Java client.
  if (!options.shape.compatible.empty()) options.partition_algorithm = PartitionAlgorithm::murmur2;
  read_options(rules, given, options);
  options.hides_keys = feed.sink.masks != nullptr;
  if (options.shape.has_null_values()) {
    refuse_any(given, "key_in_value topic_in_value", "the envelopes row and key_only");
  }
  feed.sink.may_repeat = options.delivery == Delivery::at_least_once;
  std::vector<std::string> notices;
  if (!feed.sink.may_repeat && options.required_acks != -1) {
    options.required_acks = -1;
    notices.emplace_back(
        "RequiredAcks has no effect: delivering exactly once waits for ALL; to wait for fewer, add "
        "delivery = 'at_least_once'");
  }
  refuse_any(given, "csv_header", "Kafka");
  if (!destination.topic_name.empty())
    refuse_any(given, "topic_column", "the parameter topic_name");
  feed.sink.splits_topics = feed.sink.has_headers = true;
  feed.sink.orders_by_key = feed.sink.shows_keys = true;
  feed.sink.keeps_output = feed.sink.keeps_checkpoint = true;
  feed.commit_often(options.flush.frequency);

  const auto topics_of = [destination, shape = options.shape,
                          is_routed = !feed.routing.topic_column.empty()](const TableName& table,
                                                                          std::string_view topic) {
    if (is_routed) return std::set{destination.topic_of(topic)};
    std::set<std::string> names;
    for (const std::string& route : shape.routes_of(table, topic))
      names.insert(destination.topic_of(route));
    return names;
  };
  return {std::bind_front(make_sink, destination, options),
          options.shape.spelled(spell_options(rules, options)), topics_of, std::move(notices)};
}

SinkAddress sink_address(const SinkUri& uri) {
  const Url url = parse_url(uri.text, "the sink URI", Hosts::several);
  if (url.host.empty() || !url.user.empty() || url.password || url.path.size() > 1) {
    throw UsageError{"a kafka:// sink takes brokers and parameters, and no login or path",
                     Fix{"write it like kafka://broker:9092?topic_prefix=shop_"}};
  }
  refuse_unknown_parameters(url, known_parameters(), "Kafka");
  std::vector<std::string> brokers;
  for (const Endpoint& broker : url.endpoints) {
    brokers.push_back(Endpoint{lower_case(broker.host), broker.port.value_or(9092)}.text());
  }
  std::ranges::sort(brokers);

  Url rest = url;
  Destination destination{.settings = {{"bootstrap.servers", join(brokers, ",")}},
                          .topic_prefix = rest.take("topic_prefix").value_or(""),
                          .topic_name = rest.take("topic_name").value_or("")};
  const bool has_tls = take_tls_settings(rest, destination.settings);
  const bool has_sasl = take_sasl_settings(rest, destination.settings);
  destination.settings["security.protocol"] =
      std::string{has_sasl ? "sasl_" : ""} + (has_tls ? "ssl" : "plaintext");
  return {.redacted = redacted_uri(url, secret_parameters),
          // Brokers come and go, so the sink itself makes sure of the cluster.
          .identity = "kafka:///" + percent_encode(destination.topic_prefix) + "/" +
                      percent_encode(destination.topic_name),
          .plan = std::bind_front(plan, destination)};
}

}  // namespace
}  // namespace tailrace::kafka

namespace tailrace {

SinkType kafka_sink_type() {
  return {"Kafka",
          {"kafka"},
          "kafka://host:port",
          option_names(kafka::rules, shape_options()),
          kafka::sink_address};
}

}  // namespace tailrace
