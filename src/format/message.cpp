#include "format/message.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "format/java/java_text.h"

namespace tailrace {
namespace {

// In the order of their enumeration.
constexpr std::string_view envelopes[] = {"wrapped", "bare", "row", "key_only"};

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
  shape.format = names[read_choice(option, names, "avro experimental_avro parquet protobuf")];
}

void read_envelope(const Setting& option, MessageShape& shape) {
  const auto names = format_names(true, {std::begin(envelopes), std::end(envelopes)});
  const bool is_alias = equal_ignoring_case(option.value.value_or(""), "deprecated_row");
  const std::size_t chosen =
      is_alias ? static_cast<std::size_t>(Envelope::row) : read_choice(option, names, "enriched");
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
    field_rule<&MessageShape::updated>("updated"),
    field_rule<&MessageShape::mvcc_timestamp>("mvcc_timestamp"),
    field_rule<&MessageShape::diff>("diff"),
    field_rule<&MessageShape::position>("position"),
    field_rule<&MessageShape::key_in_value>("key_in_value"),
    field_rule<&MessageShape::topic_in_value>("topic_in_value"),
};

void fit_to_compatible(const OptionList& given, FeedOptions& feed) {
  const std::string setting =
      fmt::format("the envelopes {}", fmt::join(format_names(true), " and "));
  refuse_any(given,
             "diff updated mvcc_timestamp position key_in_value topic_in_value resolved ddl "
             "scan_markers partition_alg",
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
  key_in_value = format == "json";
}

OptionList MessageShape::spelled(OptionList others) const {
  others.merge(spell_options(shape_rules, *this));
  return others;
}

std::vector<OptionName> shape_options() { return option_names(shape_rules); }

MessageShape read_shape(const OptionList& given, FeedOptions& feed) {
  MessageShape shape;
  read_options(shape_rules, given, shape);
  feed.sink.needs_before_images = shape.diff;
  feed.sink.needs_position = shape.position;
  if (!shape.compatible.empty()) fit_to_compatible(given, feed);
  if (shape.diff && shape.envelope != Envelope::wrapped) {
    throw UsageError{"the option diff needs envelope = 'wrapped'",
                     Fix{"leave out diff or envelope"}};
  }
  if (feed.initial_scan == InitialScan::only) {
    refuse_any(given, "diff updated mvcc_timestamp", "initial_scan = 'only'");
  }
  if (shape.format != "json" && !shape.compatible.empty()) {
    refuse_any(given, "envelope", fmt::format("format = '{}'", shape.format));
  }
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

std::string spelling(const Properties& settings) {
  std::vector<std::string> members;
  for (const auto& [name, value] : settings) {
    members.push_back(java::quoted(name) + ": " + java::quoted(value));
  }
  return "{" + join(members, ", ") + "}";
}

}  // namespace tailrace
