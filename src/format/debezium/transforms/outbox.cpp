#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "format/debezium/transforms/transform.h"
#include "format/java/java_pattern.h"

namespace tailrace::debezium {
namespace {

// An entry of table.fields.additional.placement: `field:place` or `field:place:alias`.
struct Placement {
  std::string field;
  std::string place;
  std::string alias;
};

std::vector<Placement> read_placements(const TransformSettings& settings, const Config& config) {
  const std::string name = settings.prefix + "table.fields.additional.placement";
  std::vector<Placement> all;
  for (const std::string& entry : settings.all.take_list(name)) {
    const std::vector<std::string_view> parts = split(entry, ':');
    const std::string place = parts.size() > 1 ? lower_case(trim(parts[1])) : "";
    if (parts.size() > 3 || (place != "header" && place != "envelope" && place != "partition"))
      settings.all.refuse(name, "entries like type:header:eventType");
    if (place == "envelope" && config.value.has_schemas) {
      throw UsageError{
          fmt::format("tailrace cannot reproduce {} with an envelope and schemas, as Debezium "
                      "names that schema after the first row that it met",
                      name),
          Fix{"place the field in a header, or set value.converter.schemas.enable=false"}};
    }
    all.push_back(
        {std::string{trim(parts[0])}, place, std::string{trim(parts[parts.size() == 3 ? 2 : 0])}});
  }
  return all;
}

// EventRouter
class OutboxRouter final : public Transform {
 public:
  OutboxRouter(const TransformSettings& settings, const Config& config)
      : Transform{settings},
        id_{settings.text("table.field.event.id", "id")},
        key_{settings.text("table.field.event.key", "aggregateid")},
        payload_field_{settings.text("table.field.event.payload", "payload")},
        timestamp_{settings.text("table.field.event.timestamp")},
        route_{settings.text("route.by.field", "aggregatetype")},
        topic_{settings.text("route.topic.regex", "(?<routedByValue>.*)"),
               settings.text("route.topic.replacement", "outbox.event.${routedByValue}"),
               settings.prefix + "route.topic.regex"},
        placements_{read_placements(settings, config)},
        requires_placed_{settings.flag("table.fields.additional.error.on.missing", true)},
        refuses_updates_{settings.choice("table.op.invalid.behavior", {"warn", "error", "fatal"}) ==
                         2} {
    payload_.is_expanded = settings.flag("table.expand.json.payload", false);
    payload_.keeps_nulls =
        settings.choice("table.json.payload.null.behavior", {"ignore", "optional_bytes"}) == 1;
    payload_.is_tombstone_if_empty = settings.flag("route.tombstone.on.empty.payload", false);
    std::ignore = settings.choice("field.name.adjustment.mode", {"none"});
    for (const char* name : {"span.context.field", "operation.name", "with.context.field.only"})
      std::ignore = settings.text(std::string{"tracing."} + name);
    // Debezium reads the first and never uses it. The second shows only in an envelope's schema.
    std::ignore = settings.text("table.field.event.type");
    std::ignore = settings.text("table.field.event.schema.version");
  }

  void apply(Layout& layout) const override {
    if (!opens(layout)) return;
    const Node row = *layout.value.child("after");
    layout.is_envelope = false;
    layout.tombstone.reset();
    layout.removal = Layout::Removal::dropped;
    layout.update = refuses_updates_ ? Layout::Update::refused : Layout::Update::dropped;
    layout.address.topic = {};
    layout.address.topic.by_field = field_of(layout, row, route_, Type::string);
    layout.address.topic.renames.emplace_back(
        [this](const std::string& name) { return topic_.apply(name).value_or(name); });
    layout.address.headers.push_back(copy_of(layout, row, id_, "id"));
    layout.key = copy_of(layout, row, key_, key_);
    layout.value = copy_of(layout, row, payload_field_, payload_field_);
    layout.payload = payload_;
    layout.payload->node = layout.value;
    if (!timestamp_.empty()) take_timestamp(layout, row);
    place_fields(layout, row);
  }

 private:
  Node field_of(Layout& layout, const Node& row, const std::string& name,
                std::optional<Type> type = {}) const {
    const Node* found = row.child(name);
    if (found != nullptr && found->type == type.value_or(found->type)) return *found;
    refuse(layout, fmt::format("needs the field {}, which the table {}", name,
                               found != nullptr ? "has with another type" : "lacks"));
    return {};
  }

  Node copy_of(Layout& layout, const Node& row, const std::string& name, std::string alias) const {
    Node copy = field_of(layout, row, name);
    copy.field = std::move(alias);
    copy.fills_default = true;
    return copy;
  }

  void take_timestamp(Layout& layout, const Node& row) const {
    const std::string& type =
        layout.timestamp.emplace(field_of(layout, row, timestamp_, Type::int64)).name;
    if (type == "io.debezium.time.MicroTimestamp") {
      layout.timestamp_units_per_ms = 1000;
    } else if (type != "io.debezium.time.Timestamp") {
      refuse(layout, fmt::format("needs {} to be a DATETIME", timestamp_));
    }
  }

  void place_fields(Layout& layout, const Node& row) const {
    Node envelope = structure("", {layout.value});
    envelope.children.front().field = "payload";
    for (const auto& [field, place, alias] : placements_) {
      if (place == "envelope") {
        envelope.children.push_back(copy_of(layout, row, field, alias));
      } else if (!requires_placed_ && row.child(field) == nullptr) {
        continue;
      } else if (place == "header") {
        layout.address.headers.push_back(copy_of(layout, row, field, alias));
      } else {
        layout.partition = field_of(layout, row, field, Type::int32);
      }
    }
    if (envelope.children.size() > 1) layout.value = std::move(envelope);
  }

  std::string id_, key_, payload_field_, timestamp_, route_;
  java::Rewrite topic_;
  std::vector<Placement> placements_;
  bool requires_placed_;
  bool refuses_updates_;
  Payload payload_;
};

}  // namespace

TransformPtr read_outbox(const TransformSettings& settings, Config& config) {
  config.keeps_envelopes = false;
  config.has_outbox = true;
  return std::make_shared<OutboxRouter>(settings, config);
}

}  // namespace tailrace::debezium
