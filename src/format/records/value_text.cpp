#include "format/records/value_text.h"

#include <string>

#include "base/text.h"

namespace tailrace::records {
namespace {

constexpr Bytes hex_mark = "\\x";

// Ends a time that was written without its fraction.
Bytes with_fraction(Buffer& scratch, char* end, std::uint32_t microseconds, const Column& column) {
  if (column.declared.has_fraction) {
    *end++ = '.';
    end = write_padded(end, microseconds, 6);
  }
  scratch.advance_to(end);
  return scratch.view();
}

}  // namespace

bool ValueText::is_as_in_changefeeds() const {
  using enum ColumnType;
  const ColumnType type = column_.type;
  return type != year && type != binary && type != time && type != datetime && type != timestamp &&
         type != ColumnType::json && type != geometry && type != vector;
}

Bytes ValueText::bytes(const Value& value, Buffer& scratch) {
  scratch.clear();
  switch (column_.type) {
    case ColumnType::binary: return value.as_bytes();
    case ColumnType::json:
    case ColumnType::text: return text_.of_text(value.as_bytes());
    case ColumnType::enumeration: return text_.of_enumeration(value.as_uint());
    case ColumnType::set: return text_.of_set(value.as_uint());
    case ColumnType::year:
      scratch.advance_to(write_padded(scratch.room(4), value.as_uint() % 10'000, 4));
      return scratch.view();
    case ColumnType::time: {
      constexpr std::int64_t second = 1'000'000;
      const std::int64_t magnitude = std::abs(value.as_int());
      if (value.as_int() < 0) scratch.append('-');
      char* end = write_time(scratch.room(2 * max_temporal_bytes), magnitude / second * second);
      return with_fraction(scratch, end, magnitude % second, column_);
    }
    case ColumnType::datetime:
    case ColumnType::timestamp: {
      CivilTime whole = value.as_civil();
      // One that is out of range stays, for write_datetime to refuse.
      if (whole.microsecond < 1'000'000) whole.microsecond = 0;
      char* end = write_datetime(scratch.room(max_temporal_bytes), whole, ' ');
      return with_fraction(scratch, end, value.as_civil().microsecond, column_);
    }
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
