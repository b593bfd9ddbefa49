#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <unordered_map>

#include "change/transaction.h"
#include "format/debezium/column_rules.h"
#include "format/debezium/converter.h"
#include "format/debezium/transforms/transform.h"
#include "format/message.h"

namespace tailrace::debezium {
namespace {

constexpr std::size_t max_route_bytes = 1000;
constexpr std::size_t max_known_routes = 10'000;
constexpr std::size_t most_records = 3;  // A delete, its tombstone and the new key's record.

// String.trim leaves nothing.
bool is_blank(Bytes text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c <= ' '; });
}

class Encoder final : public RowEncoder {
 public:
  Encoder(SchemaPtr schema, Config config)
      : schema_{std::move(schema)},
        config_{std::move(config)},
        layout_{Layout::of(*schema_, config_)},
        has_own_key_{layout_.key_columns != schema_->key},
        values_{*schema_, config_} {
    if (!layout_.misfit.empty()) return;
    if (config_.value.kind == Config::Converter::Kind::string && !layout_.payload) {
      throw Error{fmt::format("tailrace reproduces StringConverter only for keys and for an "
                              "outbox's values, and not for those of {}",
                              schema_->name.text()),
                  Fix{"make value.converter a JsonConverter, or leave the table out"}};
    }
    if (layout_.key) key_ = converter_for(*layout_.key, config_.key);
    value_ = converter_for(layout_.value, config_.value);
    if (layout_.removal_value)
      removal_value_ = converter_for(*layout_.removal_value, config_.value);
  }

  void append_value(Buffer& out, const Change& change, const Stamp& stamp) override {
    require_fit();
    if (!std::exchange(has_sent_time_, false))
      values_.set_sent_time(std::chrono::system_clock::now());
    values_.move_to(change, stamp.updated.wall);
    const std::string_view topic = topic_of(layout_.address.topic, change, topic_);
    if (const std::optional<Node> expanded = expanded_value()) {
      converter_for(*expanded, config_.value)->append(out, values_, topic);
    } else {
      const bool is_null = removal_value_ && change.kind == Change::Kind::remove;
      (is_null ? removal_value_ : value_)->append(out, values_, topic);
    }
  }

  void append_key(Buffer& out, const Change& change) override {
    if (!key_) return;
    values_.move_to(change);
    key_->append(out, values_, topic_of(layout_.address.topic, change, topic_));
  }

  std::span<const Routing> route(const Change& change) override {
    count_ = 0;
    values_.set_sent_time(std::chrono::system_clock::now());
    has_sent_time_ = true;
    if (!has_own_key_ || (change.kind != Change::Kind::update && !change.is_half_of_update)) {
      add_records(change);
    } else {
      add_update(change);
    }
    const bool is_begun = count_ > config_.sent_records && !config_.owed_tombstone.empty() &&
                          change.origin != nullptr &&
                          name_of(*change.origin) == config_.owed_tombstone;
    return std::span{routes_}.first(count_).subspan(is_begun ? config_.sent_records : 0);
  }

 private:
  static std::unique_ptr<Converter> converter_for(const Node& root, const Config::Converter& side) {
    if (side.kind == Config::Converter::Kind::avro) return make_avro_converter(root, side.avro);
    return side.kind == Config::Converter::Kind::string ? make_string_converter(root)
                                                        : make_json_converter(root, side);
  }

  [[noreturn]] void refuse(std::string_view why, std::string fix) const {
    throw DecodeError{fmt::format("a row of {} cannot be sent: {}", schema_->name.text(), why),
                      Fix{std::move(fix)}};
  }

  void require_fit() const {
    if (layout_.misfit.empty()) return;
    refuse(layout_.misfit, "keep the transform off this table with a predicate, or leave it out");
  }

  // The source splits an update by the table's key, and Debezium by that of its records.
  void add_update(const Change& change) {
    const bool moves = std::ranges::any_of(
        layout_.key_columns, [&](std::size_t i) { return change.before[i] != change.after[i]; });
    const auto add_as = [&](Change::Kind kind) {
      Change& part = parts_.at(static_cast<std::size_t>(kind)) = change;
      part.kind = kind;
      part.is_half_of_update = moves;
      add_records(part);
    };
    if (moves && change.kind != Change::Kind::insert) add_as(Change::Kind::remove);
    if (change.kind != Change::Kind::remove)
      add_as(moves ? Change::Kind::insert : Change::Kind::update);
  }

  void add_records(const Change& change) {
    values_.move_to(change);
    if (change.kind == Change::Kind::remove) {
      if (layout_.removal != Layout::Removal::dropped)
        add_record(layout_.address, change).is_tombstone = layout_.removal != Layout::Removal::sent;
      if (layout_.tombstone) add_record(*layout_.tombstone, change).is_tombstone = true;
    } else if (change.kind == Change::Kind::insert || layout_.update == Layout::Update::sent) {
      Routing& routing = add_record(layout_.address, change);
      if (layout_.payload) route_event(routing);
    } else if (layout_.update == Layout::Update::refused) {
      refuse("it was updated, and the outbox has table.op.invalid.behavior = fatal", "skip it");
    }
  }

  Routing& add_record(const Address& address, const Change& change) {
    require_fit();
    Routing& routing = routes_.at(count_);
    std::vector<std::string>& texts = texts_.at(count_++);
    texts.resize(address.headers.size() + 2);  // Also for the topic and the changed key.
    auto text = texts.begin();
    routing = {.headers = std::move(routing.headers), .change = &change};
    routing.topic = topic_of(address.topic, change, *text++);
    routing.is_named_by_row = address.topic.by_field.has_value();
    routing.headers.clear();
    const auto add_header = [&](Bytes name, const Node& node) {
      text->clear();
      routing.headers.emplace_back(name, append_header(*text, node, values_) ? *text : Bytes{});
      ++text;
    };
    if (change.is_half_of_update && layout_.changed_key) {
      add_header(change.kind == Change::Kind::remove ? "__debezium.newkey" : "__debezium.oldkey",
                 *layout_.changed_key);
    }
    for (const Node& header : address.headers) add_header(header.field, header);
    return routing;
  }

  void route_event(Routing& routing) {
    const Payload& payload = layout_.payload.value();
    const Value message = values_.of(payload.node);
    routing.has_empty_value = !message.is_null();
    routing.is_tombstone =
        payload.is_tombstone_if_empty &&
        (message.is_null() || (payload.node.type == Type::string && is_blank(message.as_bytes())));
    if (routing.is_tombstone) routing.has_empty_value = false;
    routing.has_empty_key = !values_.of(layout_.key.value()).is_null();
    if (layout_.timestamp) {
      routing.timestamp_ms =
          values_.of(*layout_.timestamp).as_int() / layout_.timestamp_units_per_ms;
    }
    const Value partition = layout_.partition ? values_.of(*layout_.partition) : Value{};
    if (!partition.is_null()) routing.hash = static_cast<std::int32_t>(partition.as_int());
    if (routing.timestamp_ms < 0 || routing.hash.value_or(0) < 0)
      refuse("its timestamp or partition is negative", "skip it");
  }

  std::optional<Node> expanded_value() {
    if (!layout_.payload || !layout_.payload->is_expanded) return std::nullopt;
    const Payload& payload = *layout_.payload;
    const Value text = values_.of(payload.node);
    if (text.is_null() || payload.node.type != Type::string) return std::nullopt;
    std::optional<Node> expanded = expand_payload(text.as_bytes(), payload);
    if (!expanded || layout_.value.type != Type::structure) return expanded;
    Node envelope = layout_.value;
    expanded->field = envelope.children.front().field;
    envelope.children.front() = std::move(*expanded);
    return envelope;
  }

  // The result may be in `room`.
  std::string_view topic_of(const Topic& topic, const Change& change, std::string& room) {
    if (!topic.by_field) return topic.name;
    Value value = values_.of(*topic.by_field);
    if (value.is_null() && topic.is_filled_unless_removal && change.kind != Change::Kind::remove)
      value = topic.by_field->default_value.value();
    if (!topic.name.empty() && is_blank(value.as_bytes())) return topic.name;
    if (value.is_null() || value.as_bytes().size() > max_route_bytes) {
      refuse(fmt::format("{}, which names its topic, is NULL or has over {} bytes",
                         topic.by_field->field, max_route_bytes),
             "skip it");
    }
    if (known_routes_.size() == max_known_routes) known_routes_.clear();
    auto known = known_routes_.find(room.assign(value.as_bytes()));
    if (known == known_routes_.end()) {
      std::string name = room;
      for (const auto& rename : topic.renames) name = rename(name);
      known = known_routes_.emplace(room, std::move(name)).first;
    }
    if (known->second.empty()) refuse("the name of its topic is empty", "skip it");
    return room = known->second;
  }

  SchemaPtr schema_;
  Config config_;
  Layout layout_;
  bool has_own_key_;
  Values values_;
  std::unique_ptr<Converter> key_, value_, removal_value_;
  bool has_sent_time_ = false;   // From `route`, so that headers and values agree.
  std::array<Change, 3> parts_;  // By kind.
  std::array<Routing, most_records> routes_;
  std::array<std::vector<std::string>, most_records> texts_;  // What those point into.
  std::size_t count_ = 0;
  std::string topic_;
  std::unordered_map<std::string, std::string> known_routes_;
};

Config config_of(const MessageShape& shape) {
  Properties given = shape.envelope_config;
  if (shape.format == "avro") {
    given.emplace("key.converter", confluent_converter);
    given.emplace("value.converter", confluent_converter);
    given.emplace("schema.name.adjustment.mode", "avro");
  }
  Config config = Config::of(given, shape.envelope_secrets);
  if (config.has_avro() != (shape.format == "avro")) {
    throw UsageError{"format = 'avro' goes with an Avro converter in envelope_config",
                     Fix{"give both, or only the format, or neither"}};
  }
  config.key.avro.registry = config.value.avro.registry = shape.registry;
  return config;
}

std::unique_ptr<RowEncoder> make_encoder(SchemaPtr schema, std::string_view /*topic*/,
                                         const MessageShape& shape) {
  return std::make_unique<Encoder>(std::move(schema), config_of(shape));
}

void fit(const OptionList& /*given*/, const MessageShape& shape, FeedOptions& feed) {
  const Config config = config_of(shape);
  if (config.columns->conceals_any())
    feed.sink.masks = std::bind_front(&ColumnRules::conceals, config.columns);
  feed.sink.needs_unlogged_facts = true;
}

// Those that a row's field names are not among them.
std::set<std::string> routes_of(const TableName& table, const MessageShape& shape) {
  const Config config = config_of(shape);
  const Layout layout = Layout::of({.name = table}, config);
  std::set topics{layout.address.topic.name};
  topics.erase("");
  return topics;
}

}  // namespace
}  // namespace tailrace::debezium

namespace tailrace {

// Records as Debezium 3.2 and Connect's converters write them.
FormatType debezium_format_type() {
  return {.name = "debezium",
          .is_envelope = true,
          .make_encoder = debezium::make_encoder,
          .fit = debezium::fit,
          .routes_of = debezium::routes_of};
}

}  // namespace tailrace
