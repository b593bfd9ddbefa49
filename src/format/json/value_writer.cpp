#include "format/json/value_writer.h"

#include <stdexcept>

#include "base/byte_reader.h"
#include "base/log.h"
#include "base/text/text.h"
#include "change/text/address_text.h"
#include "format/json/geojson.h"

namespace tailrace {
namespace {

void append_bits(Buffer& out, std::uint64_t bits, unsigned count) {
  out.append('"');
  for (unsigned i = std::min(count, 64U); i-- > 0;) out.append((bits >> i & 1) != 0 ? '1' : '0');
  out.append('"');
}

void append_binary(Buffer& out, Bytes bytes) {
  out.append(R"("\\x)");
  out.advance_to(write_hex(out.room(2 * bytes.size() + 1), bytes));
  out.append('"');
}

void append_vector(Buffer& out, ByteReader floats) {
  out.append('[');
  while (!floats.empty()) {
    append_json_float(out, floats.f32le());
    if (!floats.empty()) out.append(", ");
  }
  out.append(']');
}

}  // namespace

JsonValueWriter::JsonValueWriter(const TableName& table, const Column& column, bool null_as_object)
    : type_{column.type},
      is_utf8_{column.charset.is_utf8()},
      null_as_object_{null_as_object},
      text_{column},
      table_{table},
      column_{column} {
  if (type_ != ColumnType::enumeration) return;
  for (std::size_t index = 0; index <= column.labels.size(); ++index) {
    const Literal& label = labels_.emplace_back(json_quoted(text_.of_enumeration(index)));
    scalar_room_ = std::max(scalar_room_, label.room());
  }
}

void JsonValueWriter::append_uncommon(Buffer& out, const Value& value) {
  const Bytes bytes = value.as_bytes();
  switch (type_) {
    case ColumnType::decimal: return out.append(bytes);
    case ColumnType::json: return append_document(out, value);
    case ColumnType::text: return append_json_string(out, text_.of_text(bytes));
    case ColumnType::enumeration:
      return append_json_string(out, text_.of_enumeration(value.as_uint()));
    case ColumnType::set: return append_json_string(out, text_.of_set(value.as_uint()));
    case ColumnType::bit: return append_bits(out, value.as_uint(), column_.bits);
    case ColumnType::binary: return append_binary(out, bytes);
    case ColumnType::geometry: return append_geojson(out, bytes);
    case ColumnType::vector: return append_vector(out, ByteReader{bytes});
    case ColumnType::uuid: return append_quoted(out, write_uuid, bytes);
    case ColumnType::inet4: return append_quoted(out, write_inet4, bytes);
    case ColumnType::inet6: return append_quoted(out, write_inet6, bytes);
    default: throw std::logic_error{"a common value was left unwritten"};
  }
}

// MariaDB stores the text as it was given, and its check may be switched off. The check also
// passes `1.`, `[-]`, `[1e]` and unknown escapes. A string keeps all of those without a guess.
void JsonValueWriter::append_document(Buffer& out, const Value& value) {
  const bool is_spelled = value.tag() == Value::Tag::spelled_json;
  const Bytes text = is_spelled ? value.as_bytes() : text_.of_text(value.as_bytes());
  if (null_as_object_ && trim(text) == "null") return out.append(R"({"__crdb_json_null__": true})");
  if (is_spelled) return out.append(text);
  if (append_respelled_json(out, text)) return;
  append_json_string(out, text);
  if (!std::exchange(warned_, true)) {
    log::warn("column {} of {} holds text that is not valid JSON; such values go out as strings",
              column_.name, table_.text());
  }
}

void JsonValueWriter::append_quoted(Buffer& out, char* (*write)(char*, Bytes), Bytes stored) const {
  out.advance_to(quote(write(quote(out.room(scalar_room_)), stored)));
}

std::string json_quoted(Bytes utf8) {
  Buffer out;
  append_json_string(out, utf8);
  return std::string{out.view()};
}

std::string json_object(const JsonMembers& members) {
  std::string text;
  for (const auto& [name, value] : members) {
    text += (text.empty() ? "" : ", ") + json_quoted(name) + ": " + value;
  }
  return "{" + text + "}";
}

}  // namespace tailrace
