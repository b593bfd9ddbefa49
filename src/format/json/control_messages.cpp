#include <fmt/core.h>

#include <map>
#include <string>

#include "format/json/json_encoder.h"
#include "format/json/message_plan.h"
#include "format/json/value_writer.h"
#include "format/message.h"

namespace tailrace {
namespace {

// Each value is JSON already.
using Members = std::map<std::string_view, std::string>;

std::string object_text(const Members& members) {
  std::string text;
  for (const auto& [name, value] : members) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", json_quoted(name), value);
  }
  return "{" + text + "}";
}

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
  Members members;
  for (const auto& [column, value] : values) {
    Buffer text;
    JsonValueWriter{table, *column}.append(text, Literal{}, value);
    members.emplace(column->name, text.view());
  }
  return object_text(members);
}

}  // namespace

void append_json_event(Buffer& out, const TableEvent& event, const MessageShape& shape) {
  Members members{{"topic", json_quoted(event.topic.name)}};
  if (event.kind == TableEvent::Kind::ddl) {
    members["ddl"] = json_quoted(event.notice->statement);
  } else if (event.kind == TableEvent::Kind::gap) {
    const Notice& gap = *event.notice;
    members["gap"] = json_quoted(gap_name(gap.kind));
    if (!gap.where.empty()) members["where"] = columns_text(gap.table.value(), gap.where);
    if (!gap.set.empty()) members["set"] = columns_text(gap.table.value(), gap.set);
  } else {
    members["scan"] = json_quoted(event.kind == TableEvent::Kind::scan_begin ? "begin" : "end");
  }
  if (shape.position) members["position"] = json_quoted(event.stamp.position);
  if (shape.updated) members["updated"] = json_quoted(event.stamp.updated.text());
  if (shape.envelope != Envelope::wrapped) members = {{metadata_field, object_text(members)}};
  out.append(object_text(members));
}

// The one message without spaces, as in CockroachDB.
void append_json_resolved(Buffer& out, Timestamp resolved, const MessageShape& shape) {
  const std::string message = fmt::format(R"({{"resolved":"{}"}})", resolved.text());
  out.append(shape.envelope == Envelope::wrapped
                 ? message
                 : fmt::format(R"({{"{}":{}}})", metadata_field, message));
}

}  // namespace tailrace
