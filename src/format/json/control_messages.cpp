#include <fmt/core.h>

#include <map>
#include <string>

#include "base/json_text.h"
#include "format/encoder.h"
#include "format/json/message_plan.h"

namespace tailrace {
namespace {

void append_control(Buffer& out, std::string_view name, std::string_view text,
                    std::string_view topic, const Stamp& stamp, const MessageShape& shape) {
  const std::string updated = stamp.updated.text();
  std::map<std::string_view, std::string_view> fields{{name, text}, {"topic", topic}};
  if (shape.position) fields.emplace("position", stamp.position);
  if (shape.updated) fields.emplace("updated", updated);

  const bool nested = shape.envelope != Envelope::wrapped;
  if (nested) out.append(fmt::format(R"({{"{}": )", metadata_field));
  std::string_view before = "{";
  for (const auto& [field, value] : fields) {
    out.append(fmt::format(R"({}"{}": )", std::exchange(before, ", "), field));
    append_json_string(out, value);
  }
  out.append(nested ? "}}" : "}");
}

}  // namespace

void append_ddl(Buffer& out, std::string_view statement, std::string_view topic, const Stamp& stamp,
                const MessageShape& shape) {
  append_control(out, "ddl", statement, topic, stamp, shape);
}

void append_scan_marker(Buffer& out, ScanMarker marker, std::string_view topic, const Stamp& stamp,
                        const MessageShape& shape) {
  append_control(out, "scan", marker == ScanMarker::begin ? "begin" : "end", topic, stamp, shape);
}

// The one message without spaces, as in CockroachDB.
void append_resolved(Buffer& out, Timestamp resolved, const MessageShape& shape) {
  const std::string message = fmt::format(R"({{"resolved":"{}"}})", resolved.text());
  out.append(shape.envelope == Envelope::wrapped
                 ? message
                 : fmt::format(R"({{"{}":{}}})", metadata_field, message));
}

}  // namespace tailrace
