#include <fmt/core.h>

#include <map>
#include <string>

#include "base/json_text.h"
#include "format/encoder.h"
#include "format/json/message_plan.h"
#include "format/json/value_writer.h"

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

void append_control(Buffer& out, Members members, std::string_view topic, const Stamp& stamp,
                    const MessageShape& shape) {
  members.emplace("topic", json_quoted(topic));
  if (shape.position) members.emplace("position", json_quoted(stamp.position));
  if (shape.updated) members.emplace("updated", json_quoted(stamp.updated.text()));
  if (shape.envelope != Envelope::wrapped) members = {{metadata_field, object_text(members)}};
  out.append(object_text(members));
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

void append_ddl(Buffer& out, std::string_view statement, std::string_view topic, const Stamp& stamp,
                const MessageShape& shape) {
  append_control(out, {{"ddl", json_quoted(statement)}}, topic, stamp, shape);
}

void append_scan_marker(Buffer& out, ScanMarker marker, std::string_view topic, const Stamp& stamp,
                        const MessageShape& shape) {
  append_control(out, {{"scan", json_quoted(marker == ScanMarker::begin ? "begin" : "end")}}, topic,
                 stamp, shape);
}

void append_gap(Buffer& out, const Notice& notice, std::string_view topic, const Stamp& stamp,
                const MessageShape& shape) {
  Members members{{"gap", json_quoted(gap_name(notice.kind))}};
  if (!notice.where.empty()) members["where"] = columns_text(notice.table.value(), notice.where);
  if (!notice.set.empty()) members["set"] = columns_text(notice.table.value(), notice.set);
  append_control(out, std::move(members), topic, stamp, shape);
}

// The one message without spaces, as in CockroachDB.
void append_resolved(Buffer& out, Timestamp resolved, const MessageShape& shape) {
  const std::string message = fmt::format(R"({{"resolved":"{}"}})", resolved.text());
  out.append(shape.envelope == Envelope::wrapped
                 ? message
                 : fmt::format(R"({{"{}":{}}})", metadata_field, message));
}

}  // namespace tailrace
