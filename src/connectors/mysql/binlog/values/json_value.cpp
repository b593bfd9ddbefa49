#include "connectors/mysql/binlog/values/json_value.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/text/digits.h"
#include "base/text/json_text.h"
#include "connectors/mysql/binlog/values/decimal.h"
#include "connectors/mysql/client/json_types.h"
#include "connectors/mysql/client/selected_value.h"

namespace tailrace::mysql::binlog {
namespace {

constexpr std::uint8_t type_timestamp = 7;
constexpr std::uint8_t type_date = 10;
constexpr std::uint8_t type_time = 11;
constexpr std::uint8_t type_datetime = 12;
constexpr std::uint8_t type_decimal = 246;

constexpr std::size_t max_scalar_bytes = 64;

[[noreturn, gnu::noinline]] void throw_malformed(std::string_view what, std::size_t number) {
  throw DecodeError{fmt::format("a binary JSON document has {}: {}", what, number)};
}

// A length in groups of 7 bits, lowest first, the high bit saying that more follow; then the bytes.
Bytes counted_bytes(ByteReader& in) {
  std::uint64_t size = 0;
  for (unsigned shift = 0; shift < 35; shift += 7) {
    const std::uint8_t byte = in.u8();
    size |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return in.bytes(size);
  }
  throw_malformed("a length that does not end", size);
}

Bytes literal_text(std::uint8_t literal) {
  switch (literal) {
    case 0: return "null";
    case 1: return "true";
    case 2: return "false";
    default: throw_malformed("an unknown literal", literal);
  }
}

void append_integer(Buffer& out, auto number) {
  out.advance_to(write_integer(out.room(max_integer_bytes), number));
}

void append_text(Buffer& out, Bytes text) {
  if (text.size() > short_string_bytes) return append_json_string(out, text);
  out.advance_to(write_json_string(out.room(json_string_room(text.size())), text));
}

char* write(char* out, Bytes text) { return std::copy(text.begin(), text.end(), out); }

//   1     precision
//   1     scale
//   rest  as in a DECIMAL column
void append_decimal(Buffer& out, ByteReader in) {
  const unsigned precision = in.u8();
  const DecimalLayout layout{precision, in.u8()};
  const Bytes stored = in.bytes(layout.stored_bytes());
  out.advance_to(layout.write_text(out.room(DecimalLayout::max_text_bytes), stored));
}

// A signed 64-bit number (my_time.cc). Its magnitude holds, from the low end:
//
//   24 bits microseconds, 6 seconds, 6 minutes, and then
//   for a TIME: 10 hours; for the others: 5 hours, 5 day, 17 year * 13 + month
void append_temporal(Buffer& out, std::uint8_t type, ByteReader in) {
  const std::uint64_t packed = in.u64le();
  const bool negative = static_cast<std::int64_t>(packed) < 0;
  const std::uint64_t magnitude = negative ? -packed : packed;
  const auto field = [&](int shift, int bits) {
    return static_cast<std::uint32_t>(magnitude >> shift) & ((1U << bits) - 1);
  };
  const bool is_time = type == type_time;
  const std::uint32_t year = field(46, 17) / 13;
  const std::uint32_t hours = field(36, is_time ? 10 : 5);
  if (year > 9999 || field(0, 24) > 999'999) {
    throw DecodeError{"a binary JSON document has a date or a time that is out of range"};
  }

  char* at = write(out.room(max_scalar_bytes), negative && is_time ? "\"-" : "\"");
  if (!is_time) {
    at = write_padded(at, year, 4);
    at = write_padded(write(at, "-"), field(46, 17) % 13, 2);
    at = write_padded(write(at, "-"), field(41, 5), 2);
    if (type != type_date) *at++ = ' ';
  }
  if (type != type_date) {
    at = write_integer(write(at, hours < 10 ? "0" : ""), hours);
    at = write_padded(write(at, ":"), field(30, 6), 2);
    at = write_padded(write(at, ":"), field(24, 6), 2);
    at = write_padded(write(at, "."), field(0, 24), 6);
  }
  out.advance_to(write(at, "\""));
}

// One to three bytes as four characters.
char* write_base64_group(char* out, Bytes bytes) {
  constexpr Bytes alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::uint64_t bits = ByteReader{bytes}.uint_be(bytes.size()) << 8 * (3 - bytes.size());
  for (std::size_t i = 0; i < 4; ++i) {
    *out++ = i <= bytes.size() ? alphabet[bits >> (18 - 6 * i) & 63] : '=';
  }
  return out;
}

void append_base64(Buffer& out, std::uint8_t type, Bytes data) {
  constexpr std::size_t line_bytes = 57;  // 76 characters
  char* at = out.room(max_scalar_bytes + data.size() * 3 / 2);
  at = write(write_integer(write(at, "\"base64:type"), type), ":");
  for (std::size_t i = 0; i < data.size(); i += 3) {
    if (i > 0 && i % line_bytes == 0) at = write(at, "\\n");
    at = write_base64_group(at, data.substr(i, 3));
  }
  out.advance_to(write(at, "\""));
}

// A SQL value that JSON has no type for, as MySQL prints it.
[[gnu::noinline]] void append_json_opaque(Buffer& out, std::uint8_t column_type, Bytes data) {
  switch (column_type) {
    case type_decimal: return append_decimal(out, ByteReader{data});
    case type_timestamp:
    case type_date:
    case type_time:
    case type_datetime: return append_temporal(out, column_type, ByteReader{data});
    default: return append_base64(out, column_type, data);
  }
}

// Unless a parser would give the value's text the same type.
[[gnu::noinline]] void append_mark(Buffer& out, JsonType type, ByteReader in) {
  const auto mark = [&](JsonMark which) { out.append(static_cast<char>(which)); };
  switch (type) {
    case JsonType::uint16:
    case JsonType::uint32: return mark(JsonMark::unsigned_integer);
    case JsonType::uint64:
      if (in.u64le() < least_parsed_as_unsigned) mark(JsonMark::unsigned_integer);
      return;
    case JsonType::int64:
      if (std::cmp_greater_equal(static_cast<std::int64_t>(in.u64le()), least_parsed_as_unsigned))
        mark(JsonMark::signed_integer);
      return;
    case JsonType::opaque: break;
    default: return;
  }
  switch (in.u8()) {
    case type_decimal: return mark(JsonMark::decimal);
    case type_timestamp: return mark(JsonMark::timestamp);
    case type_date: return mark(JsonMark::date);
    case type_time: return mark(JsonMark::time);
    case type_datetime: return mark(JsonMark::datetime);
    default: return mark(JsonMark::opaque);
  }
}

void append_scalar(Buffer& out, JsonType type, ByteReader in, JsonBudget& budget) {
  if (budget.has_marks()) [[unlikely]] {
    append_mark(out, type, in);
  }
  switch (type) {
    case JsonType::literal: return out.append(literal_text(in.u8()));
    case JsonType::int16: return append_integer(out, static_cast<std::int16_t>(in.u16le()));
    case JsonType::uint16: return append_integer(out, in.u16le());
    case JsonType::int32: return append_integer(out, static_cast<std::int32_t>(in.u32le()));
    case JsonType::uint32: return append_integer(out, in.u32le());
    case JsonType::int64: return append_integer(out, static_cast<std::int64_t>(in.u64le()));
    case JsonType::uint64: return append_integer(out, in.u64le());
    case JsonType::float64: return append_json_double(out, in.f64le());
    case JsonType::string: return append_text(out, budget.spend(counted_bytes(in)));
    case JsonType::opaque: {
      const std::uint8_t column_type = in.u8();
      return append_json_opaque(out, column_type, budget.spend(counted_bytes(in)));
    }
    default: throw_malformed("an unknown type", static_cast<std::size_t>(type));
  }
}

// Each layout has code of its own, in which the widths are constants.
template <JsonType type>
[[gnu::flatten, gnu::noinline]] void append_container(Buffer& out, Bytes data, JsonBudget& budget,
                                                      int depth) {
  if (depth > max_json_depth) throw_json_too_deep();
  const JsonValue value{type, data};
  const JsonContainer container{value, budget};
  out.append(value.is_object() ? '{' : '[');
  for (std::size_t i = 0; i < container.size(); ++i) {
    const Bytes key = value.is_object() ? container.key(i) : Bytes{};
    const JsonValue member = container.value(i);
    char* at = out.room(json_string_room(key.size()) + 4);  // A key has under 64 KB.
    if (i > 0) at = std::copy_n(", ", 2, at);
    if (value.is_object()) at = std::copy_n(": ", 2, write_json_string(at, key));
    out.advance_to(at);
    append_json_value(out, member, budget, depth);
  }
  out.append(value.is_object() ? '}' : ']');
}

}  // namespace

JsonValue JsonValue::of_document(Bytes document) {
  if (document.empty()) return {JsonType::literal, Bytes{"\0", 1}};
  return {static_cast<JsonType>(document.front()), document.substr(1)};
}

Bytes JsonBudget::spend(Bytes part) {
  if (part.size() > left_) throw_malformed("parts that overlap, one of size", part.size());
  left_ -= part.size();
  return part;
}

// A container (json_binary.h in MySQL). W is 2 in the small layout and 4 in the large; offsets
// count from the first byte shown:
//
//   W                count of members
//   W                size of it all
//   count * (W + 2)  objects only: each key's offset and length
//   count * (1 + W)  each value's type, then its offset, or the value itself if it fits
//   rest             keys and values in any order, with gaps where they were updated in place
JsonContainer::JsonContainer(JsonValue container, JsonBudget& budget) : budget_{budget} {
  const bool large =
      container.type == JsonType::large_object || container.type == JsonType::large_array;
  width_ = large ? 4 : 2;
  ByteReader header{container.data};
  count_ = header.uint_le(width_);
  data_ = ByteReader{container.data}.bytes(header.uint_le(width_));
  value_entries_ = 2 * width_ + (container.is_object() ? count_ * (width_ + 2) : 0);
  entries_end_ = value_entries_ + count_ * (1 + width_);
  budget_.spend(ByteReader{data_}.bytes(entries_end_));
}

Bytes JsonContainer::key(std::size_t index) const {
  ByteReader entry{data_.substr(2 * width_ + index * (width_ + 2))};
  ByteReader key{from(entry.uint_le(width_))};
  return budget_.spend(key.bytes(entry.u16le()));
}

JsonValue JsonContainer::value(std::size_t index) const {
  ByteReader entry{data_.substr(value_entries_ + index * (1 + width_))};
  const auto type = static_cast<JsonType>(entry.u8());
  const JsonType widest_inlined = width_ == 4 ? JsonType::uint32 : JsonType::uint16;
  if (type >= JsonType::literal && type <= widest_inlined) return {type, entry.bytes(width_)};
  return {type, from(entry.uint_le(width_))};
}

Bytes JsonContainer::from(std::size_t offset) const {
  if (offset < entries_end_ || offset > data_.size()) {
    throw_malformed("an offset outside its container", offset);
  }
  return data_.substr(offset);
}

void append_json_value(Buffer& out, JsonValue value, JsonBudget& budget, int depth) {
  using enum JsonType;
  switch (value.type) {
    case small_object: return append_container<small_object>(out, value.data, budget, depth + 1);
    case large_object: return append_container<large_object>(out, value.data, budget, depth + 1);
    case small_array: return append_container<small_array>(out, value.data, budget, depth + 1);
    case large_array: return append_container<large_array>(out, value.data, budget, depth + 1);
    default: return append_scalar(out, value.type, ByteReader{value.data}, budget);
  }
}

}  // namespace tailrace::mysql::binlog
