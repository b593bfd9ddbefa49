#include "format/message_sink.h"

namespace tailrace {

std::size_t MessageSink::write(const RowEvent& row) {
  const Change& change = row.change;
  const Routing* routing = nullptr;
  start_value();
  key_.clear();
  try {
    RowEncoder& encoder = *encoders_.get(
        change.schema, [&] { return make_row_encoder(change.schema, row.topic.name, shape_); });
    if (!shape_.compatible.empty()) [[unlikely]] {
      routing = encoder.route(change);
      if (routing == nullptr) return 0;
    }
    if (routing == nullptr || !routing->is_sent) encoder.append_value(values_, change, row.stamp);
    if (needs_keys_) encoder.append_key(key_, change);
  } catch (const Error& error) {
    rethrow_from_encoder(error);
  }

  const std::size_t bytes = value().size() + 1;
  Message message{.topic = row.topic.name,
                  .schema_version = row.topic.schema_version,
                  .value = value(),
                  .key = key_.view(),
                  .table = &change.schema->name,
                  .routing = routing};
  if (routing == nullptr || !routing->is_sent) send(message);
  if (routing != nullptr && routing->has_tombstone && needs_keys_) {
    message.value = {};
    send(message);
  } else if (routing != nullptr && routing->is_sent) {
    return 0;
  }
  return bytes;
}

std::size_t MessageSink::write(const TableEvent& event) {
  if (shape_.type().append_event == nullptr) return 0;
  start_value();
  try {
    shape_.type().append_event(values_, event, shape_);
  } catch (const Error& error) {
    rethrow_from_encoder(error);
  }
  const std::size_t bytes = value().size() + 1;
  send({event.topic.name, event.topic.schema_version, value(), {}, event.table, false});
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
