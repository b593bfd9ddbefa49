#include "format/records/value_text.h"

#include <algorithm>
#include <string>

#include "base/text/text.h"

namespace tailrace::records {
namespace {

constexpr Bytes hex_mark = "\\x";

}  // namespace

bool ValueText::is_temporal() const {
  using enum ColumnType;
  const ColumnType type = column_.type;
  return type == datetime || type == timestamp || type == time || type == year;
}

bool ValueText::is_as_in_changefeeds() const {
  const ColumnType type = column_.type;
  return !is_temporal() && type != ColumnType::binary && type != ColumnType::json &&
         type != ColumnType::geometry && type != ColumnType::vector;
}

char* ValueText::write_temporal(char* out, const Value& value) const {
  if (column_.type == ColumnType::year) return write_padded(out, value.as_uint() % 10'000, 4);
  const unsigned digits = column_.declared.scale == 0 ? 0 : 6;
  const std::string text = column_.type == ColumnType::time
                               ? time_text(value.as_int(), digits)
                               : datetime_text(value.as_civil(), ' ', digits);
  return std::ranges::copy(text, out).out;
}

void ValueText::append_json(Buffer& out, const Value& value, Buffer& scratch) {
  if (!is_temporal()) {
    const bool is_binary = column_.type == ColumnType::binary;
    return append_json_string(out, is_binary ? string(value, scratch) : bytes(value, scratch));
  }
  out.append('"');
  out.advance_to(write_temporal(out.room(2 * max_temporal_bytes), value));
  out.append('"');
}

Bytes ValueText::bytes(const Value& value, Buffer& scratch) {
  scratch.clear();
  if (is_temporal()) {
    scratch.advance_to(write_temporal(scratch.room(2 * max_temporal_bytes), value));
    return scratch.view();
  }
  switch (column_.type) {
    case ColumnType::binary: return value.as_bytes();
    case ColumnType::json:
    case ColumnType::text: return text_.of_text(value.as_bytes());
    case ColumnType::enumeration: return text_.of_enumeration(value.as_uint());
    case ColumnType::set: return text_.of_set(value.as_uint());
    default: {
      static const Literal no_prefix;
      json_.append(scratch, no_prefix, value);
      const Bytes text = scratch.view();  // None of these types needs an escape.
      return text.starts_with('"') ? text.substr(1, text.size() - 2) : text;
    }
  }
}

Bytes ValueText::string(const Value& value, Buffer& scratch) {
  const Bytes text = bytes(value, scratch);
  const bool could_pass_for_hex = column_.type == ColumnType::binary && text.starts_with(hex_mark);
  if (!could_pass_for_hex && is_utf8(text)) return text;
  Buffer hex;
  hex.append(hex_mark);
  hex.advance_to(write_hex(hex.room(2 * text.size()), text));
  scratch.swap(hex);
  return scratch.view();
}

}  // namespace tailrace::records
