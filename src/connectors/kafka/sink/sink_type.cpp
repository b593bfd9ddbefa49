// Kafka as a kind of sink: its options.
#include <algorithm>
#include <bit>

#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "connectors/kafka/sink/address.h"
#include "feed/sink_type.h"

namespace tailrace::kafka {
namespace {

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
  options.full_table_name = feed.full_table_name;
  options.has_topic_column = !feed.routing.topic_column.empty();
  options.has_resolved = feed.resolved.has_value();
  if (destination.is_event_hubs && options.compression != "none" && options.compression != "gzip") {
    throw UsageError{"Event Hubs takes no Compression but GZIP",
                     Fix{"use that, in its Premium and Dedicated tiers, or none"}};
  }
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

  const auto topics_of = [destination, shape = options.shape, is_routed = options.has_topic_column](
                             const TableName& table, std::string_view topic) {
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
  Address address = parse_address(uri);
  address.sink.plan = std::bind_front(plan, std::move(address.destination));
  return std::move(address.sink);
}

}  // namespace
}  // namespace tailrace::kafka

namespace tailrace {

SinkType kafka_sink_type() {
  return {"Kafka",
          {"kafka", "confluent-cloud", "azure-event-hub", "azure-kafka"},
          "kafka://host:port",
          option_names(kafka::rules, shape_options()),
          kafka::sink_address};
}

}  // namespace tailrace
