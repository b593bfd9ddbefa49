#include "server/streams/stream_text.h"

#include <fmt/core.h>

#include "format/json/json_encoder.h"
#include "server/json.h"

namespace tailrace {
namespace {

constexpr Duration keep_alive_interval = std::chrono::seconds{10};

constexpr std::size_t kept_buffer_bytes = 256 << 10;

}  // namespace

std::string sse_comment(std::string_view text) { return ": " + json::Value{text}.line(); }

void StreamText::write(const Change& row, const TransactionInfo& transaction, Follower& from) {
  Plan& plan = plans_.get(row.schema, [&] { return plan_for(row.schema); });
  const records::Head head{row, transaction};
  if (request_.has_schema_lines) add_schema_line(row.schema, head.is_wide());
  const std::size_t start = held_.size();
  try {
    if (request_.is_sse) {
      add_id(from.position_text());
      held_.append("data: ");
    }
    if (plan.records) {
      plan.records->append(held_, head, row.keyed_row());
    } else {
      plan.messages->append_value(held_, row, {});
    }
  } catch (...) {
    held_.truncate(start);
    throw;
  }
  held_.append('\n');
  if (request_.is_sse) held_.append('\n');
}

void StreamText::write_gap(const Notice& notice, std::string_view warning, Follower& from) {
  if (!request_.has_gaps) {
    if (request_.is_sse && !warning.empty()) held_.append(sse_comment(warning));
    return;
  }
  const std::optional<TableName>& table = notice.table;
  const std::string topic = !table                 ? std::string{any_topic}
                            : table->table.empty() ? table->database + ".*"
                                                   : request_.shown_name(*table);
  add_event("gap", {.kind = TableEvent::Kind::gap, .notice = &notice, .topic = {topic}}, from);
}

// A client may have resumed inside the transaction, so its rows are not counted.
void StreamText::write_end(const TransactionInfo& transaction, Follower& from) {
  const OpenTransaction ended{.id = transaction.name(), .is_partial = true};
  add_event("transaction", {.kind = TableEvent::Kind::transaction_end, .transaction = &ended},
            from);
}

void StreamText::add_event(std::string_view name, const TableEvent& event, Follower& from) {
  Buffer message;
  append_json_event(message, event, {});
  if (request_.is_sse) {
    held_.append(fmt::format("event: {}\n", name));
    add_id(from.position_text());
    held_.append("data: ");
  }
  held_.append(message.view());
  held_.append(request_.is_sse ? "\n\n" : "\n");
}

bool StreamText::wants_schema_of(const TableName& table) const {
  return request_.has_schema_lines && !schema_lines_.has_given(table);
}

void StreamText::send_held(const net::OnStall& on_stall) {
  transmit(held_.view(), on_stall);
  if (held_.size() > kept_buffer_bytes) held_ = {};
  held_.clear();
  last_sent_ = Steady::now();
}

// An id without data moves the position at which a browser resumes. Without the first id, a stream
// from `now` would skip changes on reconnecting; without later ids, the position of a quiet table's
// stream would be purged from the binlog.
Deadline StreamText::tick(Follower& from) {
  const Deadline now = Steady::now();
  const bool is_quiet = held_.empty() && now >= last_sent_ + keep_alive_interval;
  // A space begins the next line, where an empty line would trip up many readers.
  if (is_quiet) held_.append(request_.is_sse ? Bytes{":\n"} : Bytes{" "});
  if (request_.is_sse && (is_quiet || !has_id_)) {
    if (const std::string_view id = from.position_text(); !id.empty() && id != last_lone_id_) {
      last_lone_id_ = id;
      add_id(id);
      held_.append('\n');
    }
  }
  return (held_.empty() ? last_sent_ : now) + keep_alive_interval;
}

void StreamText::add_failure(const Error& error) {
  const std::string body = http::response_for(error).body;
  held_.append(request_.is_sse ? "event: failure\ndata: " + body + "\n" : body);
}

StreamText::Plan StreamText::plan_for(const SchemaPtr& schema) const {
  const std::string name = request_.shown_name(schema->name);
  if (!request_.is_wrapped) return {records::JsonRecords{schema, records::Dialect::funnel, name}};
  const bool diff = request_.subscription.options.before_images;
  return {.messages = make_json_encoder(
              schema, name, {.diff = diff, .key_in_value = true, .topic_in_value = true})};
}

void StreamText::add_id(std::string_view id) {
  held_.append("id: ");
  held_.append(id);
  held_.append('\n');
  has_id_ = true;
}

void StreamText::add_schema_line(const SchemaPtr& schema, bool is_wide) {
  const auto line = schema_lines_.before(schema, is_wide, request_.shown_name(schema->name), 1);
  if (line) held_.append(request_.is_sse ? "data: " + *line + "\n\n" : *line + "\n");
}

}  // namespace tailrace
