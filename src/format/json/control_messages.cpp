#include <fmt/core.h>

#include <map>
#include <string>

#include "format/json/json_encoder.h"
#include "format/json/message_plan.h"
#include "format/json/value_writer.h"
#include "format/message.h"

namespace tailrace {
namespace {

std::string_view gap_name(Notice::Kind kind) {
  switch (kind) {
    case Notice::Kind::truncated: return "truncate";
    case Notice::Kind::rewritten: return "alter";
    case Notice::Kind::dropped: return "drop";
    case Notice::Kind::arrived:
    case Notice::Kind::swapped: return "rename";
    case Notice::Kind::statement_dml: return "statement";
    case Notice::Kind::cascade: return "cascade";
    default: return "unlogged";
  }
}

std::string columns_text(const TableName& table, const std::vector<ColumnValue>& values) {
  JsonMembers members;
  for (const auto& [column, value] : values) {
    Buffer text;
    JsonValueWriter{table, *column}.append(text, Literal{}, value);
    members.emplace(column->name, text.view());
  }
  return json_object(members);
}

EventFields marker_fields(const OpenTransaction& transaction) {
  EventFields fields{{"id", transaction.id}, {"transaction", "end"}};
  if (transaction.is_partial) return fields;
  JsonMembers counts;
  for (const auto& [topic, rows] : transaction.rows) counts.emplace(topic, std::to_string(rows));
  fields["rows"] = json_object(counts);
  return fields;
}

}  // namespace

EventFields event_fields(const TableEvent& event, const MessageShape& shape) {
  EventFields fields{{"topic", std::string{event.topic.name}}};
  if (event.kind == TableEvent::Kind::transaction_end) {
    fields = marker_fields(*event.transaction);
  } else if (event.kind == TableEvent::Kind::ddl) {
    fields["ddl"] = event.notice->statement;
  } else if (event.kind == TableEvent::Kind::gap) {
    const Notice& gap = *event.notice;
    fields["gap"] = gap_name(gap.kind);
    if (!gap.where.empty()) fields["where"] = columns_text(gap.table.value(), gap.where);
    if (!gap.set.empty()) fields["set"] = columns_text(gap.table.value(), gap.set);
  } else {
    fields["scan"] = event.kind == TableEvent::Kind::scan_begin ? "begin" : "end";
  }
  if (shape.position) fields["position"] = event.stamp.position;
  if (shape.updated) fields["updated"] = event.stamp.updated.text();
  return fields;
}

void append_json_event(Buffer& out, const TableEvent& event, const MessageShape& shape) {
  JsonMembers members = event_fields(event, shape);
  for (auto& [name, value] : members) {
    if (name != "where" && name != "set" && name != "rows") value = json_quoted(value);
  }
  if (!shape.wraps_row()) members = {{metadata_field, json_object(members)}};
  out.append(json_object(members));
}

// The one message without spaces, as in CockroachDB.
void append_json_resolved(Buffer& out, Timestamp resolved, std::string_view /*topic*/,
                          const MessageShape& shape) {
  const std::string message = fmt::format(R"({{"resolved":"{}"}})", resolved.text());
  out.append(shape.wraps_row() ? message : fmt::format(R"({{"{}":{}}})", metadata_field, message));
}

}  // namespace tailrace
