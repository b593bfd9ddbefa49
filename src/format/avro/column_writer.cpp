#include "format/avro/column_writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/digits.h"
#include "base/text/json_text.h"
#include "change/text/address_text.h"
#include "format/avro/binary.h"
#include "format/typed_values.h"
#include "format/unscaled.h"

namespace tailrace::avro {
namespace {

constexpr int decimal_as_text_branch = 2;

bool may_pass_long(const Column& column) {
  const std::string& word = column.declared.type;
  return column.type == ColumnType::unsigned_integer && word != "tinyint" && word != "smallint" &&
         word != "mediumint" && word != "int";
}

std::string decimal_type(unsigned precision, unsigned scale) {
  return fmt::format(R"({{"type":"bytes","logicalType":"decimal","precision":{},"scale":{}}})",
                     std::max({precision, scale, 1U}), scale);
}

void append_present_long(Buffer& out, std::int64_t number) {
  out.advance_to(write_long(write_long(out.room(1 + max_long_bytes), 1), number));
}

void append_present_sized(Buffer& out, Bytes bytes) {
  append_present(out);
  append_sized(out, bytes);
}

// As CockroachDB keeps bits: how many of the last word are used, then the word, from its top.
void append_bits(Buffer& out, std::uint64_t bits, unsigned count) {
  count = std::clamp(count, 1U, 64U);
  append_present_long(out, 2);
  append_long(out, count);
  append_long(out, static_cast<std::int64_t>(bits << (64 - count)));
  append_long(out, 0);
}

void append_floats(Buffer& out, Bytes floats) {
  append_present_long(out, static_cast<std::int64_t>(floats.size() / sizeof(float)));
  out.append(floats);
  if (!floats.empty()) append_long(out, 0);
}

void append_address(Buffer& out, char* (*write)(char*, Bytes), Bytes stored) {
  char text[48];
  append_present_sized(out, {text, write(text, stored)});
}

}  // namespace

ColumnWriter::ColumnWriter(const TableSchema& table, std::size_t index, OnInvalidValue on_invalid)
    : type_{table.columns[index].type},
      is_utf8_{table.columns[index].charset.is_utf8()},
      is_wide_{may_pass_long(table.columns[index])},
      is_key_{std::ranges::count(table.key, index) != 0},
      on_invalid_{on_invalid},
      text_{table.columns[index]},
      table_{table.name},
      column_{table.columns[index]} {}

std::string ColumnWriter::type() const {
  const auto or_null = [](std::string_view type) { return fmt::format(R"(["null",{}])", type); };
  if (is_wide_) return or_null(decimal_type(20, 0));
  switch (type_) {
    case ColumnType::signed_integer:
    case ColumnType::unsigned_integer:
    case ColumnType::year:
    case ColumnType::time: return or_null(R"("long")");  // `time-micros` ends at midnight.
    case ColumnType::float32:
    case ColumnType::float64: return or_null(R"("double")");
    case ColumnType::decimal:
      return or_null(decimal_type(column_.declared.precision, column_.declared.scale) +
                     R"(,"string")");
    case ColumnType::binary:
    case ColumnType::geometry: return or_null(R"("bytes")");
    case ColumnType::bit: return or_null(R"({"type":"array","items":"long"})");
    case ColumnType::vector: return or_null(R"({"type":"array","items":"float"})");
    case ColumnType::date: return or_null(R"({"type":"int","logicalType":"date"})");
    case ColumnType::datetime:
    case ColumnType::timestamp:
      return or_null(R"({"type":"long","logicalType":"timestamp-micros"})");
    default: return or_null(R"("string")");
  }
}

void ColumnWriter::append(Buffer& out, const Value& value) try {
  if (value.is_null()) return append_null(out);
  switch (type_) {
    case ColumnType::unsigned_integer:
      if (is_wide_) {
        char digits[32];
        return append_present_sized(
            out, Unscaled{Bytes{digits, write_integer(digits, value.as_uint())}}.bytes());
      }
      [[fallthrough]];
    case ColumnType::signed_integer:
    case ColumnType::year:
    case ColumnType::time: return append_present_long(out, value.as_int());
    case ColumnType::float32:
    case ColumnType::float64: append_present(out); return append_real(out, value.as_double());
    case ColumnType::decimal: return append_decimal(out, value.as_bytes());
    case ColumnType::text:
    case ColumnType::json:
      return append_text(out, is_utf8_ || value.tag() == Value::Tag::spelled_json
                                  ? value.as_bytes()
                                  : text_.of_text(value.as_bytes()));
    case ColumnType::enumeration: return append_text(out, text_.of_enumeration(value.as_uint()));
    case ColumnType::binary: return append_present_sized(out, value.as_bytes());
    case ColumnType::date:
    case ColumnType::datetime:
    case ColumnType::timestamp: return append_civil(out, value.as_civil());
    default: return append_uncommon(out, value);
  }
} catch (const DecodeError& error) {
  throw_for_column(table_, column_, error);
}

void ColumnWriter::append_uncommon(Buffer& out, const Value& value) {
  switch (type_) {
    case ColumnType::set: return append_text(out, text_.of_set(value.as_uint()));
    case ColumnType::bit: return append_bits(out, value.as_uint(), column_.bits);
    case ColumnType::geometry: {
      Buffer scratch;
      return append_present_sized(out, ewkb_of(value.as_bytes(), scratch));
    }
    case ColumnType::vector: return append_floats(out, whole_floats(value.as_bytes()));
    case ColumnType::uuid: return append_address(out, write_uuid, value.as_bytes());
    case ColumnType::inet4: return append_address(out, write_inet4, value.as_bytes());
    default: return append_address(out, write_inet6, value.as_bytes());
  }
}

void ColumnWriter::append_civil(Buffer& out, CivilTime time) const {
  const std::optional<std::int64_t> days = days_since_epoch(time);
  if (!days) return append_invalid(out, "a date that is zero or not on the calendar");
  append_present_long(out,
                      type_ == ColumnType::date ? *days : microseconds_since_epoch(*days, time));
}

// A reader would put the point where the schema says, and may round to its precision. So digits
// that do not fit those go as text.
void ColumnWriter::append_decimal(Buffer& out, Bytes digits) const {
  const std::size_t scale = column_.declared.scale;
  const bool has_scale = scale == 0
                             ? digits.find('.') == Bytes::npos
                             : digits.size() > scale && digits[digits.size() - scale - 1] == '.';
  const std::size_t whole = digits.size() - (scale == 0 ? 0 : scale + 1);  // With any sign.
  const bool is_short =
      has_scale && whole - std::min(whole, digits.find_first_not_of("-0")) + scale <=
                       std::max(column_.declared.precision, column_.declared.scale);
  if (is_short) return append_present_sized(out, Unscaled{digits}.bytes());
  append_long(out, decimal_as_text_branch);
  append_sized(out, digits);
}

void ColumnWriter::append_text(Buffer& out, Bytes utf8) const {
  if (is_ascii(utf8) || is_utf8(utf8)) return append_present_sized(out, utf8);
  append_invalid(out, "text that is not UTF-8");
}

void ColumnWriter::append_invalid(Buffer& out, std::string_view what) const {
  if (on_invalid_ == OnInvalidValue::null && !is_key_) return append_null(out);
  refuse_value(table_, column_, is_key_, what, "Avro");
}

}  // namespace tailrace::avro
