#include "feed/option_table.h"

#include <type_traits>
#include <variant>

#include "base/error.h"
#include "base/json_settings.h"
#include "base/text.h"
#include "feed/option_values.h"

namespace tailrace {
namespace {

using enum OptionRule::Scope;
using Spelling = std::optional<std::string>;

constexpr unsigned max_scan_parallelism = 16;
constexpr std::uint64_t max_scan_rate = 1'000'000'000;

// In the order of their enumerations.
constexpr std::string_view formats[] = {"json", "csv"};
constexpr std::string_view envelopes[] = {"wrapped",  "bare",     "row",
                                          "key_only", "debezium", "maxwell"};
constexpr std::string_view compressions[] = {"none", "gzip", "zstd"};
constexpr std::string_view coordinate_modes[] = {"file", "gtid"};
constexpr std::string_view initial_scans[] = {"yes", "no", "only"};
constexpr std::string_view error_answers[] = {"pause", "fail"};
constexpr std::string_view gap_answers[] = {"pause", "skip", "gap"};
constexpr std::string_view deliveries[] = {"exactly_once", "at_least_once"};
constexpr std::string_view partition_algorithms[] = {"fnv-1a", "murmur2"};
constexpr std::string_view policies[] = {"nobackfill", "backfill", "stop"};

constexpr std::string_view lacking_formats[] = {"avro", "experimental_avro", "parquet", "protobuf"};
constexpr std::string_view lacking_envelopes[] = {"enriched"};
constexpr std::string_view lacking_policies[] = {"ignore"};

constexpr std::string_view lacking[] = {
    "avro_schema_prefix",
    "confluent_schema_registry",
    "csv_header",
    "encode_json_value_null_as_object",
    "enriched_properties",
    "execution_locality",
    "gc_protect_expires_after",
    "headers_json_column_name",
    "hibernation_polling_frequency",
    "ignore_disable_changefeed_replication",
    "key_column",
    "lagging_ranges_polling_interval",
    "lagging_ranges_threshold",
    "metrics_label",
    "protect_data_from_gc_on_pause",
    "pubsub_sink_config",
    "range_distribution_strategy",
    "schema_change_events",
    "split_column_families",
    "unordered",
    "virtual_columns",
};

// `member` belongs to FeedOptions or to one of its parts.
template <typename Type, typename Owner>
auto& field(auto& options, Type Owner::*member) {
  if constexpr (std::is_same_v<Owner, MessageShape>) {
    return options.shape.*member;
  } else if constexpr (std::is_same_v<Owner, SinkOptions>) {
    return options.sink.*member;
  } else {
    return options.*member;
  }
}

template <auto member>
void read_flag(const TypedOption& option, FeedOptions& options) {
  require_no_value(option);
  field(options, member) = true;
}

template <auto member>
Spelling spell_flag(const FeedOptions& options) {
  return field(options, member) ? Spelling{""} : std::nullopt;
}

template <auto member>
constexpr OptionRule defining_flag(std::string_view name, OptionRule::Scope scope) {
  return {name, scope, read_flag<member>, spell_flag<member>};
}

template <auto member, auto read>
void read_into(const TypedOption& option, FeedOptions& options) {
  field(options, member) = read(option);
}

template <auto member, const auto&... words>
void read_word(const TypedOption& option, FeedOptions& options) {
  auto& target = field(options, member);
  target = static_cast<std::remove_reference_t<decltype(target)>>(read_choice(option, {words...}));
}

template <auto member, const auto& words>
Spelling spell_word(const FeedOptions& options) {
  return std::string{words[static_cast<std::size_t>(field(options, member))]};
}

template <auto member>
Spelling spell_place(const FeedOptions& options) {
  const std::optional<Place>& place = options.*member;
  return place ? Spelling{spelling(*place)} : std::nullopt;
}

template <auto member>
Spelling spell_patterns(const FeedOptions& options) {
  auto patterns = options.*member;
  for (auto& pattern : patterns) pattern.must_match = true;  // A `?` changes no message.
  return spelling(patterns);
}

void read_envelope(const TypedOption& option, FeedOptions& options) {
  const bool alias = equal_ignoring_case(option.value.value_or(""), "deprecated_row");
  read_word<&MessageShape::envelope, envelopes, lacking_envelopes>(
      alias ? TypedOption{option.name, "row"} : option, options);
}

// Options are read in the order of their names, so the envelope is known by now.
void read_envelope_config(const TypedOption& option, FeedOptions& options) {
  JsonSettings settings{require_value(option, "{...}"), "envelope_config"};
  options.shape.envelope_config.merge(settings.take_all_text());
  check_envelope_config(options.shape);
}

Spelling spell_envelope_config(const FeedOptions& options) {
  return spelling(options.shape.envelope_config);
}

void read_resolved(const TypedOption& option, FeedOptions& options) {
  options.resolved = option.value.value_or("").empty() ? Duration::zero() : read_duration(option);
}

void read_coordinates(const TypedOption& option, FeedOptions& options) {
  options.coordinates = static_cast<CoordinateMode>(read_choice(option, {coordinate_modes}));
}

Spelling spell_coordinates(const FeedOptions& options) {
  const auto mode = options.coordinates.value_or(CoordinateMode::file);
  return std::string{coordinate_modes[static_cast<std::size_t>(mode)]};
}

void read_end_time(const TypedOption& option, FeedOptions& options) {
  const Place place = read_place(option);
  if (std::holds_alternative<Position>(place) || std::holds_alternative<Earliest>(place)) {
    throw UsageError{"the option end_time takes a time, not a coordinate",
                     Fix{"to end at a coordinate, use --until"}};
  }
  options.end_time = std::holds_alternative<Now>(place) ? FromNow{} : place;
}

void read_initial_scan(const TypedOption& option, FeedOptions& options) {
  read_word<&FeedOptions::initial_scan, initial_scans>(
      option.value.value_or("").empty() ? TypedOption{option.name, "yes"} : option, options);
}

template <InitialScan meaning>
void read_old_scan_flag(const TypedOption& option, FeedOptions& options) {
  require_no_value(option);
  options.initial_scan = meaning;
}

void read_scan_rate(const TypedOption& option, FeedOptions& options) {
  options.scan_rate = read_count(option, max_scan_rate);
}

void read_scan_parallelism(const TypedOption& option, FeedOptions& options) {
  options.scan_parallelism = static_cast<unsigned>(read_count(option, max_scan_parallelism));
}

void read_scan_chunk_rows(const TypedOption& option, FeedOptions& options) {
  options.scan_chunk_rows = read_count(option, FeedOptions{}.scan_chunk_rows);
}

void read_source(const TypedOption& option, FeedOptions& options) {
  options.source = require_value(option, "replica");
  // It is shown in descriptions, so it must not be a URL.
  if (options.source.find_first_of(":@") == std::string::npos) return;
  throw UsageError{"the option source takes a connection's name",
                   Fix{"first CREATE EXTERNAL CONNECTION name AS 'mysql://...'"}};
}

template <auto member, auto parse>
void read_json(const TypedOption& option, FeedOptions& options) {
  field(options, member) = parse(require_value(option, "{...}"));
}

void read_authorization(const TypedOption& option, FeedOptions& options) {
  options.sink.authorization = trim(require_value(option, "Basic dXNlcjpwYXNz"));
  if (options.sink.authorization.find_first_of("\r\n") == std::string::npos) return;
  throw UsageError{"webhook_auth_header holds a line break", Fix{"write it on one line"}};
}

void read_client_timeout(const TypedOption& option, FeedOptions& options) {
  options.sink.client_timeout = read_duration(option);
  if (options.sink.client_timeout > Duration{}) return;
  throw UsageError{"webhook_client_timeout cannot be zero", Fix{"give a duration such as '10s'"}};
}

constexpr OptionRule all_rules[] = {
    // What messages look like.
    {"format", everywhere, read_word<&MessageShape::format, formats, lacking_formats>,
     spell_word<&MessageShape::format, formats>},
    {"envelope", everywhere, read_envelope, spell_word<&MessageShape::envelope, envelopes>},
    {"envelope_config", everywhere, read_envelope_config, spell_envelope_config},
    {"compression", changefeed, read_word<&SinkOptions::compression, compressions>,
     spell_word<&SinkOptions::compression, compressions>},
    defining_flag<&MessageShape::updated>("updated", everywhere),
    defining_flag<&MessageShape::mvcc_timestamp>("mvcc_timestamp", everywhere),
    defining_flag<&MessageShape::diff>("diff", everywhere),
    defining_flag<&MessageShape::position>("position", everywhere),
    defining_flag<&MessageShape::key_in_value>("key_in_value", everywhere),
    defining_flag<&MessageShape::topic_in_value>("topic_in_value", everywhere),
    defining_flag<&FeedOptions::full_table_name>("full_table_name", everywhere),

    // Which messages there are.
    {"resolved", everywhere, read_resolved},
    defining_flag<&FeedOptions::ddl>("ddl", everywhere),
    defining_flag<&FeedOptions::scan_markers>("scan_markers", changefeed),
    {"exclude_tables", everywhere, read_into<&FeedOptions::excluded_tables, read_tables>,
     spell_patterns<&FeedOptions::excluded_tables>},
    {"exclude_columns", everywhere, read_into<&FeedOptions::excluded_columns, read_columns>,
     spell_patterns<&FeedOptions::excluded_columns>},

    // Where the feed starts and ends.
    {"source", changefeed, read_source},
    {"coordinates", changefeed, read_coordinates, spell_coordinates, "--coordinates"},
    {"cursor", changefeed, read_into<&FeedOptions::cursor, read_place>,
     spell_place<&FeedOptions::cursor>, "--since"},
    {"end_time", changefeed, read_end_time, spell_place<&FeedOptions::end_time>, "--until"},
    {"initial_scan", changefeed, read_initial_scan,
     spell_word<&FeedOptions::initial_scan, initial_scans>},
    {"no_initial_scan", changefeed, read_old_scan_flag<InitialScan::no>},
    {"initial_scan_only", changefeed, read_old_scan_flag<InitialScan::only>},
    {"reuse_sink", changefeed, read_flag<&FeedOptions::reuse_sink>},

    // For one kind of sink.
    {"kafka_sink_config", changefeed, read_json<&SinkOptions::kafka, KafkaConfig::parse>},
    {"delivery", changefeed, read_word<&SinkOptions::delivery, deliveries>},
    {"partition_alg", changefeed,
     read_word<&SinkOptions::partition_algorithm, partition_algorithms>,
     spell_word<&SinkOptions::partition_algorithm, partition_algorithms>},
    {"webhook_sink_config", changefeed, read_json<&SinkOptions::webhook, WebhookConfig::parse>},
    {"webhook_auth_header", changefeed, read_authorization},
    {"webhook_client_timeout", changefeed, read_client_timeout},
    {"extra_headers", changefeed, read_json<&SinkOptions::extra_headers, parse_extra_headers>},

    // How it runs.
    {"min_checkpoint_frequency", changefeed,
     read_into<&FeedOptions::min_checkpoint_frequency, read_duration>},
    {"scan_rate", changefeed, read_scan_rate},
    {"scan_parallelism", changefeed, read_scan_parallelism},
    {"scan_chunk_rows", changefeed, read_scan_chunk_rows},
    {"on_error", changefeed, read_word<&FeedOptions::on_error, error_answers>},
    {"on_truncate", changefeed, read_word<&FeedOptions::on_truncate, gap_answers>},
    {"on_cascade", everywhere, read_word<&FeedOptions::on_cascade, gap_answers>},
    {"ignore_statements_on", everywhere, read_into<&FeedOptions::vouched_tables, read_tables>},
    {"accept_binlog_filter", everywhere, read_flag<&FeedOptions::accept_binlog_filter>},
    {"schema_change_policy", changefeed,
     read_word<&FeedOptions::schema_change_policy, policies, lacking_policies>},
    {"accept_current_schema", everywhere, read_flag<&FeedOptions::accept_current_schema>},
};

}  // namespace

std::span<const OptionRule> option_rules() { return all_rules; }

std::span<const std::string_view> lacking_options() { return lacking; }

}  // namespace tailrace
