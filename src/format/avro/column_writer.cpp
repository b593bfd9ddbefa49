#include "format/avro/column_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/byte_reader.h"
#include "base/text/digits.h"
#include "base/text/json_text.h"
#include "change/text/address_text.h"
#include "format/avro/binary.h"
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

bool is_ascii(Bytes bytes) {
  std::uint64_t seen = 0;
  std::uint64_t word = 0;
  if (bytes.size() < sizeof word) {
    for (const char byte : bytes) seen |= static_cast<std::uint8_t>(byte);
  } else {
    for (std::size_t at = 0; at + sizeof word < bytes.size(); at += sizeof word) {
      std::memcpy(&word, bytes.data() + at, sizeof word);
      seen |= word;
    }
    std::memcpy(&word, bytes.data() + bytes.size() - sizeof word, sizeof word);
  }
  return ((seen | word) & 0x8080808080808080) == 0;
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
  if (floats.size() % sizeof(float) != 0) throw DecodeError{"a vector ends in part of a number"};
  append_present_long(out, static_cast<std::int64_t>(floats.size() / sizeof(float)));
  out.append(floats);
  if (!floats.empty()) append_long(out, 0);
}

// The servers store a little-endian SRID before the WKB. EWKB has it after the kind, in the WKB's
// byte order, and a flag in the kind's top byte says so.
void append_ewkb(Buffer& out, Bytes stored) {
  constexpr char has_srid = 0x20;
  if (stored.empty()) return append_present_sized(out, stored);
  ByteReader reader{stored};
  const bool needs_srid = reader.u32le() != 0;
  if (!needs_srid) return append_present_sized(out, stored.substr(4));
  const bool is_big_endian = reader.u8() == 0;
  std::ignore = reader.u32le();
  append_present_long(out, std::ssize(stored));
  char* head = out.room(9);
  std::memcpy(head, stored.data() + 4, 5);
  std::memcpy(head + 5, stored.data(), 4);
  head[is_big_endian ? 1 : 4] |= has_srid;
  if (is_big_endian) std::reverse(head + 5, head + 9);
  out.advance_to(head + 9);
  out.append(stored.substr(9));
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
    case ColumnType::geometry: return append_ewkb(out, value.as_bytes());
    case ColumnType::vector: return append_floats(out, value.as_bytes());
    case ColumnType::uuid: return append_address(out, write_uuid, value.as_bytes());
    case ColumnType::inet4: return append_address(out, write_inet4, value.as_bytes());
    default: return append_address(out, write_inet6, value.as_bytes());
  }
}

void ColumnWriter::append_civil(Buffer& out, CivilTime time) const {
  using namespace std::chrono;
  const year_month_day date{year{static_cast<int>(time.year % 10'000)},
                            month{static_cast<unsigned>(time.month)},
                            day{static_cast<unsigned>(time.day)}};
  if (!date.ok() || time.year > 9999) [[unlikely]] {
    return append_invalid(out, "a date that is zero or not on the calendar");
  }
  const days since_epoch = sys_days{date}.time_since_epoch();
  if (type_ == ColumnType::date) return append_present_long(out, since_epoch.count());
  const microseconds whole = since_epoch + hours{time.hour} + minutes{time.minute} +
                             seconds{time.second} + microseconds{time.microsecond};
  append_present_long(out, whole.count());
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
  throw RowRefused{
      fmt::format("column {} of {} has {}, which Avro cannot hold", column_.name, table_.text(),
                  what),
      Fix{is_key_ ? "correct the row, as a key is never made NULL"
                  : "to send NULL for such values, go on WITH on_invalid_value = 'null'; or "
                    "correct the row"}};
}

}  // namespace tailrace::avro
