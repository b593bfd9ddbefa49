// Avro as a format: the options that go with it, and its messages that are not rows.
#include "format/avro/binary.h"
#include "format/avro/changefeed_encoder.h"
#include "format/avro/changefeed_names.h"
#include "format/avro/registry.h"
#include "format/json/json_encoder.h"

namespace tailrace::avro {
namespace {

// An envelope that has only strings: those of `names`, with the `values` that there are.
void append_control(Buffer& out, std::string_view topic, std::string_view names,
                    const EventFields& values, const MessageShape& shape) {
  const TopicNames of_topic{shape.avro_schema_prefix, topic};
  std::vector<std::string> fields;
  for (const std::string_view name : split(names, ' '))
    fields.push_back(optional_field(name, R"("string")"));
  append_header(out, shape.registry->id_of(of_topic.value_subject(), of_topic.envelope(fields),
                                           Registry::Use::control));
  for (const std::string_view name : split(names, ' ')) {
    const auto found = values.find(name);
    found == values.end() ? append_null(out) : append_present(out);
    if (found != values.end()) append_sized(out, found->second);
  }
}

void append_event(Buffer& out, const TableEvent& event, const MessageShape& shape) {
  append_control(
      out, event.destination().name,
      event.kind == TableEvent::Kind::transaction_end ? transaction_fields : table_event_fields,
      event_fields(event, shape), shape);
}

void append_resolved(Buffer& out, Timestamp resolved, std::string_view topic,
                     const MessageShape& shape) {
  if (!topic.empty())
    append_control(out, topic, resolved_fields, {{"resolved", resolved.text()}}, shape);
}

void fit(const OptionList& given, const MessageShape& shape, FeedOptions& /*feed*/) {
  refuse_any(given, "key_in_value topic_in_value", "format = 'avro'");
  if (shape.envelope == Envelope::row) {
    throw UsageError{"envelope = 'row' cannot be used with format = 'avro'",
                     Fix{"use envelope = 'bare' or envelope = 'wrapped'"}};
  }
}

}  // namespace
}  // namespace tailrace::avro

namespace tailrace {

FormatType avro_format_type() {
  return {.name = "avro",
          .make_encoder = avro::make_changefeed_encoder,
          .fit = avro::fit,
          .append_event = avro::append_event,
          .append_resolved = avro::append_resolved};
}

}  // namespace tailrace
