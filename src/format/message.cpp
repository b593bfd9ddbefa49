#include "format/message.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "format/avro/registry.h"
#include "format/java/java_text.h"

namespace tailrace {
namespace {

// In the order of their enumeration.
constexpr std::string_view envelopes[] = {"wrapped", "bare", "row", "key_only", "enriched"};

// The names of the formats, or of other programs' envelopes, after `names`.
std::vector<std::string_view> format_names(bool of_envelopes,
                                           std::vector<std::string_view> names = {}) {
  for (const FormatType& type : format_types()) {
    if (type.is_envelope == of_envelopes) names.push_back(type.name);
  }
  return names;
}

void read_format(const Setting& option, MessageShape& shape) {
  const std::vector<std::string_view> names = format_names(false);
  const bool is_alias = equal_ignoring_case(option.value.value_or(""), "experimental_avro");
  shape.format = is_alias ? "avro" : names[read_choice(option, names, "protobuf")];
}

void read_envelope(const Setting& option, MessageShape& shape) {
  const auto names = format_names(true, {std::begin(envelopes), std::end(envelopes)});
  const bool is_alias = equal_ignoring_case(option.value.value_or(""), "deprecated_row");
  const std::size_t chosen =
      is_alias ? static_cast<std::size_t>(Envelope::row) : read_choice(option, names);
  if (chosen < std::size(envelopes)) {
    shape.envelope = static_cast<Envelope>(chosen);
  } else {
    shape.compatible = names[chosen];
  }
}

std::optional<std::string> spell_envelope(const MessageShape& shape) {
  if (!shape.compatible.empty()) return shape.compatible;
  return spell_word<&MessageShape::envelope, envelopes>(shape);
}

void read_envelope_config(const Setting& option, MessageShape& shape) {
  shape.envelope_config.merge(Settings{option.text("{...}"), "envelope_config"}.take_all_text());
  if (!shape.compatible.empty()) return;
  throw UsageError{fmt::format("the option envelope_config needs envelope = '{}'",
                               fmt::join(format_names(true), "' or '")),
                   Fix{"add that, or leave it out"}};
}

void read_properties(const Setting& option, MessageShape& shape) {
  for (const std::string_view property : split(option.text("source,schema"), ',')) {
    const bool is_source = equal_ignoring_case(trim(property), "source");
    if (!is_source && !equal_ignoring_case(trim(property), "schema")) {
      option.refuse("give 'source', 'schema' or 'source,schema'");
    }
    (is_source ? shape.with_source : shape.with_schema) = true;
  }
  if (shape.envelope == Envelope::enriched) return;
  throw UsageError{"the option enriched_properties needs envelope = 'enriched'",
                   Fix{"add that, or leave it out"}};
}

std::optional<std::string> spell_properties(const MessageShape& shape) {
  if (shape.with_source) return shape.with_schema ? "source,schema" : "source";
  return shape.with_schema ? std::optional<std::string>{"schema"} : std::nullopt;
}

void read_registry(const Setting& option, MessageShape& shape) {
  shape.schema_registry = option.text("http://registry:8081");
  std::ignore = avro::RegistryAddress::parse(shape.schema_registry);
}

void read_schema_prefix(const Setting& option, MessageShape& shape) {
  shape.avro_schema_prefix = option.text("shop_");
}

void read_envelope_secrets(const Setting& option, MessageShape& shape) {
  if (option.value == "redacted") {
    throw UsageError{"the option envelope_secrets reads 'redacted'",
                     Fix{R"(put the secrets there, like '{"salt": "..."}')"}};
  }
  shape.envelope_secrets.merge(Settings{option.text("{...}"), "envelope_secrets"}.take_all_text());
}

template <auto member>
constexpr OptionRule<MessageShape> field_rule(std::string_view name) {
  return {{name, OptionName::Use::everywhere}, read_flag<member>, spell_flag<member>};
}

constexpr OptionRule<MessageShape> shape_rules[] = {
    {{"format", OptionName::Use::everywhere},
     read_format,
     [](const MessageShape& shape) { return std::optional{shape.format}; }},
    {{"envelope", OptionName::Use::everywhere}, read_envelope, spell_envelope},
    {{"envelope_config", OptionName::Use::everywhere},
     read_envelope_config,
     [](const MessageShape& shape) { return std::optional{spelling(shape.envelope_config)}; }},
    {{"envelope_secrets", OptionName::Use::secret}, read_envelope_secrets},
    field_rule<&MessageShape::updated>("updated"),
    field_rule<&MessageShape::mvcc_timestamp>("mvcc_timestamp"),
    field_rule<&MessageShape::diff>("diff"),
    field_rule<&MessageShape::position>("position"),
    field_rule<&MessageShape::key_in_value>("key_in_value"),
    field_rule<&MessageShape::topic_in_value>("topic_in_value"),
    field_rule<&MessageShape::json_null_as_object>("encode_json_value_null_as_object"),
    {{"enriched_properties", OptionName::Use::everywhere}, read_properties, spell_properties},
    {{"confluent_schema_registry", OptionName::Use::secret}, read_registry},
    {{"avro_schema_prefix"},
     read_schema_prefix,
     [](const MessageShape& shape) { return std::optional{shape.avro_schema_prefix}; }},
    // It can be the answer to a pause, so a feed may change it.
    {{"on_invalid_value"}, read_word<&MessageShape::on_invalid_value, invalid_value_answers>},
    {{"csv_header"}, read_flag<&MessageShape::csv_header>, spell_flag<&MessageShape::csv_header>},
};

void check_format(const OptionList& given, const MessageShape& shape) {
  const std::string setting = fmt::format("format = '{}'", shape.format);
  if (shape.format != "json") refuse_any(given, "encode_json_value_null_as_object", setting);
  if (shape.format != "csv") refuse_any(given, "csv_header", setting);
  if (shape.format != "avro") {
    refuse_any(given, "confluent_schema_registry avro_schema_prefix", setting);
    if (shape.format != "parquet") refuse_any(given, "on_invalid_value", setting);
  } else if (shape.sink_kind != "kafka") {
    throw UsageError{"format = 'avro' can only be written to Kafka",
                     Fix{"use a kafka:// sink, or format = 'json'"}};
  }
  const bool is_convertible = shape.format == "avro" && shape.compatible == "debezium";
  if (shape.format != "json" && !shape.compatible.empty() && !is_convertible)
    refuse_any(given, "envelope", setting);
}

// As in CockroachDB, a query's rows are bare, and have only what it selects.
void fit_to_query(const OptionList& given, MessageShape& shape, FeedOptions& feed) {
  if (!given.contains("envelope") && !shape.diff && shape.format != "csv")
    shape.envelope = Envelope::bare;
  shape.adds_key = shape.envelope != Envelope::bare;
  feed.sink.omits_keys = !shape.adds_key && !shape.key_in_value;
  feed.transform.json_writer = [](const SchemaPtr& schema) -> Transform::RowWriter {
    const std::shared_ptr encoder = make_row_encoder(schema, "", {.envelope = Envelope::bare});
    return [encoder, schema](Buffer& out, Row row) {
      encoder->append_value(out, {.schema = schema, .after = row}, {});
    };
  };
}

void fit_to_compatible(const OptionList& given, FeedOptions& feed) {
  const std::string setting =
      fmt::format("the envelopes {}", fmt::join(format_names(true), " and "));
  refuse_any(given,
             "diff updated mvcc_timestamp position key_in_value topic_in_value resolved ddl "
             "scan_markers partition_alg encode_json_value_null_as_object avro_schema_prefix "
             "on_invalid_value",
             setting);
  feed.refuse_gap_messages(setting);
  feed.full_table_name = feed.sink.needs_before_images = feed.sink.needs_origins = true;
}

}  // namespace

std::vector<FormatType>& format_types() {
  static std::vector<FormatType> types;
  return types;
}

const FormatType& MessageShape::type() const {
  const std::string_view name = compatible.empty() ? format : compatible;
  const std::vector<FormatType>& types = format_types();
  return types.at(std::ranges::find(types, name, &FormatType::name) - types.begin());
}

std::set<std::string> MessageShape::routes_of(const TableName& table,
                                              std::string_view topic) const {
  return type().routes_of != nullptr ? type().routes_of(table, *this)
                                     : std::set{std::string{topic}};
}

void MessageShape::put_key_in_value(std::string_view sink) {
  if (has_null_values()) {
    throw UsageError{fmt::format("the envelopes row and key_only cannot be written to {}", sink),
                     Fix{"use envelope = 'wrapped' or envelope = 'bare'"}};
  }
  if (format == "json" && adds_key) key_in_value = true;
}

OptionList MessageShape::spelled(OptionList others) const {
  others.merge(spell_options(shape_rules, *this));
  return others;
}

std::vector<OptionName> shape_options() { return option_names(shape_rules); }

MessageShape read_shape(const OptionList& given, FeedOptions& feed, std::string_view sink_kind) {
  MessageShape shape{.sink_kind = sink_kind};
  read_options(shape_rules, given, shape);
  if (feed.transform.query) fit_to_query(given, shape, feed);
  feed.sink.needs_before_images = shape.diff;
  feed.sink.needs_position = shape.position;
  shape.has_many_events = feed.on_cascade == OnGap::gap || feed.routing.transaction_markers;
  if (!shape.compatible.empty()) fit_to_compatible(given, feed);
  if (shape.diff && !shape.wraps_row()) {
    throw UsageError{"the option diff needs envelope = 'wrapped' or 'enriched'",
                     Fix{"leave out diff or envelope"}};
  }
  if (feed.initial_scan == InitialScan::only) {
    refuse_any(given, "diff updated mvcc_timestamp", "initial_scan = 'only'");
  }
  check_format(given, shape);
  const FormatType& type = shape.type();
  if (type.fit != nullptr) type.fit(given, shape, feed);
  const std::string setting = fmt::format("format = '{}'", shape.format);
  if (type.append_resolved == nullptr) refuse_any(given, "resolved", setting);
  if (type.append_event == nullptr) refuse_any(given, "ddl scan_markers", setting);
  // A feed that only scans has no gaps to tell of.
  if (type.append_event == nullptr && feed.initial_scan != InitialScan::only)
    feed.refuse_gap_messages(setting);
  return shape;
}

void rethrow_from_encoder(const Error& error) {
  if (dynamic_cast<const Refused*>(&error) != nullptr ||
      dynamic_cast<const TransientError*>(&error) != nullptr ||
      dynamic_cast<const FormatFault*>(&error) != nullptr) {
    throw;
  }
  throw Refused{error.what(), error.fix()};
}

std::string spelling(const Properties& settings) {
  std::vector<std::string> members;
  for (const auto& [name, value] : settings) {
    members.push_back(java::quoted(name) + ": " + java::quoted(value));
  }
  return "{" + join(members, ", ") + "}";
}

}  // namespace tailrace
