#include "format/message_sink.h"

#include "base/text/json_text.h"

namespace tailrace {
namespace {

// The names are encoded as a row of text, so that they are quoted as values are.
std::string header_line_of(const TableSchema& schema, const MessageShape& shape) {
  TableSchema of_text{schema.name};
  std::vector<Value> names;
  for (const Column& column : schema.columns) {
    if (column.is_hidden) continue;
    of_text.columns.push_back({column.name, ColumnType::text});
    names.push_back(Value::of_bytes(column.name));
  }
  const Change row{.schema = std::make_shared<const TableSchema>(std::move(of_text)),
                   .after = names};
  Buffer line;
  make_row_encoder(row.schema, "", shape)->append_value(line, row, {});
  return std::string{line.view()} + '\n';
}

auto refusing_errors(auto encode) {
  try {
    return encode();
  } catch (const Error& error) {
    rethrow_from_encoder(error);
  }
}

// An encoder that has been made objects only to the values of the row at hand.
auto refusing_row(auto encode) {
  try {
    return encode();
  } catch (const DecodeError& error) {
    throw RowRefused{error.what(), error.fix()};
  } catch (const Error& error) {
    rethrow_from_encoder(error);
  }
}

// `json` ends in an object, which gets one more member.
void add_refusal(Buffer& json, std::string_view refusal) {
  json.truncate(json.size() - 1);
  json.append(R"(, "refusal": )");
  append_json_string(json, refusal);
  json.append('}');
}

}  // namespace

MessageSink::Encoders MessageSink::make_encoders(const RowEvent& row) const {
  Encoders encoders{make_row_encoder(row.change.schema, row.topic.name, shape_)};
  if (row.route != nullptr && row.route->key_schema) {
    // CSV has no keys of its own.
    encoders.key = make_row_encoder(row.route->key_schema, row.topic.name,
                                    shape_.format == "csv" ? MessageShape{} : shape_);
  }
  if (shape_.csv_header) encoders.header_line = header_line_of(*row.change.schema, shape_);
  encoders.layout = encoders.row->layout();
  return encoders;
}

MessageSink::Encoders& MessageSink::encoders_for(const RowEvent& row) {
  if (row.route == nullptr || !row.route->has_topic) [[likely]] {
    return encoders_.get(row.change.schema, [&] { return make_encoders(row); });
  }
  auto& by_topic = encoders_by_topic_.get(
      row.change.schema, [] { return std::map<std::string, Encoders, std::less<>>{}; });
  const auto found = by_topic.find(row.topic.name);
  if (found != by_topic.end()) return found->second;
  return by_topic.emplace(row.topic.name, make_encoders(row)).first->second;
}

Message MessageSink::encode(const RowEvent& row, Encoders& encoders, const Routing* routing) {
  const Change& change =
      routing != nullptr && routing->change != nullptr ? *routing->change : row.change;
  Message message{.topic = row.topic.name,
                  .schema_version = row.topic.schema_version,
                  .table = &change.schema->name,
                  .routing = routing,
                  .header_line = encoders.header_line,
                  .layout = &encoders.layout};
  start_value();
  key_.clear();
  refusing_row([&] {
    if (routing == nullptr || !routing->is_tombstone)
      encoders.row->append_value(values_, change, row.stamp);
    if (keys_ != Keys::in_value && !encoders.key) encoders.row->append_key(key_, change);
    if (!row.refusal.empty()) [[unlikely]] {
      add_refusal(values_, row.refusal);
    }
    if (row.route != nullptr) [[unlikely]] {
      add_route(row, encoders, message);
    }
  });
  message.value = value();
  message.key = key_.view();
  return message;
}

// The options go before what another program's envelope would choose.
void MessageSink::add_route(const RowEvent& row, Encoders& encoders, Message& message) {
  const RowRoute& route = *row.route;
  routing_ = message.routing != nullptr ? *message.routing : Routing{.topic = row.topic.name};
  if (route.has_topic) routing_.topic = row.topic.name;
  for (const auto& [name, text] : route.headers) routing_.headers.emplace_back(name, text);
  message.routing = &routing_;
  routing_.is_named_by_row |= route.has_topic;
  if (!encoders.key) return;

  routing_.hash.reset();
  routing_.has_empty_key = false;
  Change keyed = row.change;
  keyed.schema = route.key_schema;
  encoders.key->append_key(key_, keyed);
  if (keys_ != Keys::for_order) return;
  primary_key_.clear();
  encoders.row->append_key(primary_key_, row.change);
  message.primary_key = primary_key_.view();
}

void MessageSink::check(const RowEvent& row) {
  Encoders& encoders = *refusing_errors([&] { return &encoders_for(row); });
  if (shape_.compatible.empty()) return check_message(encode(row, encoders, nullptr));
  for (const Routing& routing : refusing_row([&] { return encoders.row->route(row.change); }))
    check_message(encode(row, encoders, &routing));
}

std::size_t MessageSink::write(const RowEvent& row) {
  Encoders& encoders = *refusing_errors([&] { return &encoders_for(row); });
  if (!shape_.compatible.empty()) [[unlikely]] {
    return write_compatible(row, encoders);
  }
  const Message message = encode(row, encoders, nullptr);
  send(message);
  return message.value.size() + 1;
}

std::size_t MessageSink::write_compatible(const RowEvent& row, Encoders& encoders) {
  const auto routes = refusing_row([&] { return encoders.row->route(row.change); });
  // A row is refused whole, or its first messages would be sent twice.
  for (const Routing& later : routes.subspan(routes.empty() ? 0 : 1))
    check_message(encode(row, encoders, &later));
  std::size_t bytes = 0;
  for (const Routing& routing : routes) {
    if (routing.is_tombstone && keys_ != Keys::apart) continue;
    const Message message = encode(row, encoders, &routing);
    send(message);
    bytes += message.value.size() + 1;
  }
  return bytes;
}

Message MessageSink::encode(const TableEvent& event) {
  start_value();
  refusing_errors([&] { shape_.type().append_event(values_, event, shape_); });
  const Topic& topic = event.destination();
  Message message{topic.name, topic.schema_version, value(), {}, event.table, false};
  if (!event_layout_ && shape_.type().has_records())
    event_layout_ = shape_.type().event_layout(shape_);
  message.layout = &event_layout_;
  return message;
}

// A refusal must come before any destination has the event.
std::size_t MessageSink::write(const TableEvent& event) {
  if (shape_.type().append_event == nullptr) return 0;
  if (event.destinations.size() <= 1) {
    const Message message = encode(event);
    send(message);
    return message.value.size() + 1;
  }
  std::map<std::string, TableEvent> by_place;
  for (const Topic& topic : event.destinations) {
    TableEvent& single = by_place.emplace(place_of(topic.name), event).first->second;
    single.destinations = {&topic, 1};
    check_message(encode(single));
  }
  std::size_t bytes = 0;
  for (const auto& [place, single] : by_place) {
    const Message message = encode(single);
    send(message);
    bytes += message.value.size() + 1;
  }
  return bytes;
}

void MessageSink::commit(const Commit& commit) {
  commit_messages(commit, resolved_for(commit.topics.empty() ? "" : commit.topics.front(), commit));
}

// A commit cannot be refused and skipped as a row can.
Bytes MessageSink::resolved_for(std::string_view topic, const Commit& commit) try {
  start_value();
  if (commit.is_resolved) shape_.type().append_resolved(values_, commit.clock, topic, shape_);
  return value();
} catch (const Refused& refusal) {
  throw FormatFault{refusal.what(), refusal.fix()};
}

}  // namespace tailrace
