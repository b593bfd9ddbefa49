#include "format/parquet/cells.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/json_text.h"
#include "change/text/address_text.h"
#include "change/text/temporal_text.h"
#include "format/typed_values.h"

namespace tailrace::parquet {
namespace {

constexpr unsigned most_decimal_digits = 38;

// An integer of no known size is taken to be a BIGINT.
Type integer_type(const Column& column, Typing typing) {
  const std::string& word = column.declared.type;
  const bool is_signed = column.type == ColumnType::signed_integer;
  if (word == "tinyint" || word == "smallint" || word == "mediumint") return Type::int32;
  if (word == "int") return is_signed ? Type::int32 : Type::int64;
  if (is_signed) return Type::int64;
  return typing == Typing::iceberg ? Type::decimal : Type::uint64;
}

Field field_for(const Column& column, Typing typing) {
  Field field{.name = column.name};
  const auto in_iceberg = [&](Type type) {
    if (typing == Typing::iceberg) field.type = type;
  };
  switch (column.type) {
    case ColumnType::signed_integer:
    case ColumnType::unsigned_integer:
      field.type = integer_type(column, typing);
      if (field.type == Type::decimal) field.precision = 20;
      field.has_few_values = column.declared.type == "tinyint";
      break;
    case ColumnType::year: field.type = Type::int32; [[fallthrough]];
    case ColumnType::enumeration:
    case ColumnType::set: field.has_few_values = true; break;
    case ColumnType::float32: field.type = Type::float32; break;
    case ColumnType::float64: field.type = Type::float64; break;
    case ColumnType::decimal:
      // Readers fail on more digits, or show wrong numbers.
      if (const unsigned digits = std::max(column.declared.precision, column.declared.scale);
          column.declared.precision != 0 && digits <= most_decimal_digits) {
        field = {column.name, Type::decimal, digits, column.declared.scale};
      }
      break;
    case ColumnType::binary:
    case ColumnType::geometry: field.type = Type::binary; break;
    case ColumnType::vector: field.type = Type::float_list; break;
    case ColumnType::date: in_iceberg(Type::date); break;
    case ColumnType::time: in_iceberg(Type::int64); break;
    case ColumnType::datetime: in_iceberg(Type::timestamp); break;
    case ColumnType::timestamp: in_iceberg(Type::timestamptz); break;
    case ColumnType::json:
      if (typing == Typing::changefeed) field.type = Type::json;
      break;
    default: break;
  }
  return field;
}

// `digits` without its point, at the field's scale; nothing if that would lose any.
std::optional<Int128> unscaled_for(const Field& field, Bytes digits) {
  const bool is_negative = digits.starts_with('-');
  Int128 number = 0;
  unsigned significant = 0;
  unsigned places = 0;
  bool is_fraction = false;
  const auto add = [&](int digit) {
    if (digit != 0 || significant != 0) ++significant;
    if (significant <= field.precision) number = number * 10 + digit;
  };
  for (const char digit : digits.substr(is_negative ? 1 : 0)) {
    if (digit < '0' || digit > '9') {
      if (digit != '.' || std::exchange(is_fraction, true)) return std::nullopt;
    } else if (!is_fraction || places++ < field.scale) {
      add(digit - '0');
    } else if (digit != '0') {
      return std::nullopt;
    }
  }
  for (; places < field.scale; ++places) add(0);
  if (significant > field.precision) return std::nullopt;
  return is_negative ? -number : number;
}

// `write` has room for a date and time, an address or 64 digits, and returns the end of its text.
void append_written_cell(Buffer& out, auto write) {
  constexpr std::size_t head_bytes = 1 + sizeof(std::uint32_t);
  char* head = out.room(head_bytes + 64 + max_temporal_bytes);
  char* end = write(head + head_bytes);
  const auto size = static_cast<std::uint32_t>(end - head - head_bytes);
  *head = 1;
  std::memcpy(head + 1, &size, sizeof size);
  out.advance_to(end);
}

}  // namespace

CellWriter::CellWriter(const TableSchema& table, std::size_t index, Typing typing,
                       OnInvalidValue on_invalid)
    : field_{field_for(table.columns[index], typing)},
      table_{table.name},
      column_{table.columns[index]},
      text_{column_},
      is_utf8_{column_.charset.is_utf8()},
      is_key_{std::ranges::count(table.key, index) != 0},
      typing_{typing},
      on_invalid_{on_invalid} {}

void CellWriter::append(Buffer& out, const Value& value) try {
  if (value.is_null()) return append_null_cell(out);
  switch (column_.type) {
    case ColumnType::signed_integer:
    case ColumnType::unsigned_integer:
    case ColumnType::year: return append_integer(out, value);
    case ColumnType::float32:
    case ColumnType::float64: return append_number_cell(out, value.as_double());
    case ColumnType::decimal: return append_decimal(out, value.as_bytes());
    case ColumnType::text:
      return append_text(out, is_utf8_ ? value.as_bytes() : text_.of_text(value.as_bytes()));
    case ColumnType::json: return append_document(out, value);
    case ColumnType::enumeration: return append_text(out, text_.of_enumeration(value.as_uint()));
    case ColumnType::binary: return append_sized_cell(out, value.as_bytes());
    case ColumnType::date:
    case ColumnType::datetime:
    case ColumnType::timestamp: return append_civil(out, value.as_civil());
    default: return append_uncommon(out, value);
  }
} catch (const DecodeError& error) {
  throw_for_column(table_, column_, error);
}

void CellWriter::append_uncommon(Buffer& out, const Value& value) {
  const auto address = [&](char* (*write)(char*, Bytes)) {
    append_written_cell(out, [&](char* at) { return write(at, value.as_bytes()); });
  };
  switch (column_.type) {
    case ColumnType::set: return append_text(out, text_.of_set(value.as_uint()));
    case ColumnType::time:
      if (field_.type == Type::int64) return append_number_cell(out, value.as_int());
      return append_written_cell(out, [&](char* at) { return write_time(at, value.as_int()); });
    case ColumnType::bit:
      return append_written_cell(out, [&](char* at) {
        for (unsigned i = std::min(column_.bits, 64U); i-- > 0;)
          *at++ = (value.as_uint() >> i & 1) != 0 ? '1' : '0';
        return at;
      });
    case ColumnType::geometry: return append_sized_cell(out, ewkb_of(value.as_bytes(), scratch_));
    case ColumnType::vector: return append_sized_cell(out, whole_floats(value.as_bytes()));
    case ColumnType::uuid: return address(write_uuid);
    case ColumnType::inet4: return address(write_inet4);
    default: return address(write_inet6);
  }
}

void CellWriter::append_integer(Buffer& out, const Value& value) const {
  if (field_.type == Type::decimal) return append_number_cell(out, Int128{value.as_uint()});
  const std::int64_t number = value.as_int();
  const bool has_wrapped =
      number < 0 && column_.type != ColumnType::signed_integer && field_.type != Type::uint64;
  if (has_wrapped || (field_.type == Type::int32 && !std::in_range<std::int32_t>(number)))
    return append_invalid(out, "a number beyond its declared type");
  append_number_cell(out, number);
}

void CellWriter::append_decimal(Buffer& out, Bytes digits) const {
  if (field_.type == Type::string) return append_sized_cell(out, digits);
  if (const auto number = unscaled_for(field_, digits)) return append_number_cell(out, *number);
  append_invalid(out, "more digits than its declared type");
}

void CellWriter::append_civil(Buffer& out, CivilTime time) const {
  if (field_.type == Type::string) {
    return append_written_cell(out, [&](char* at) {
      if (column_.type == ColumnType::date) return write_date(at, time);
      at = write_datetime(at, time, ' ');
      return column_.type == ColumnType::timestamp ? std::copy_n("+00", 3, at) : at;
    });
  }
  const std::optional<std::int64_t> days = days_since_epoch(time);
  if (!days) return append_invalid(out, "a date that is zero or not on the calendar");
  append_number_cell(out,
                     field_.type == Type::date ? *days : microseconds_since_epoch(*days, time));
}

// Readers fail on a JSON column that holds anything else, which MariaDB allows. As in JSON files,
// such text becomes a JSON string.
void CellWriter::append_document(Buffer& out, const Value& value) {
  const bool is_spelled = value.tag() == Value::Tag::spelled_json;
  const Bytes text = is_spelled || is_utf8_ ? value.as_bytes() : text_.of_text(value.as_bytes());
  if (is_spelled || field_.type != Type::json || !(is_ascii(text) || is_utf8(text)))
    return append_text(out, text);
  scratch_.clear();
  if (!append_respelled_json(scratch_, text)) append_json_string(scratch_, text);
  append_sized_cell(out, scratch_.view());
}

void CellWriter::append_text(Buffer& out, Bytes utf8) const {
  if (is_ascii(utf8) || is_utf8(utf8)) return append_sized_cell(out, utf8);
  append_invalid(out, "text that is not UTF-8");
}

void CellWriter::append_invalid(Buffer& out, std::string_view what) const {
  if (on_invalid_ == OnInvalidValue::null && !is_key_) return append_null_cell(out);
  refuse_value(table_, column_, is_key_, what, typing_ == Typing::iceberg ? "Iceberg" : "Parquet");
}

}  // namespace tailrace::parquet
