#include "connectors/mysql/binlog/values/json_scalar.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/text/digits.h"
#include "base/text/text.h"
#include "connectors/mysql/binlog/values/decimal.h"

namespace tailrace::mysql::binlog {
namespace {

constexpr std::uint8_t type_timestamp = 7;
constexpr std::uint8_t type_date = 10;
constexpr std::uint8_t type_time = 11;
constexpr std::uint8_t type_datetime = 12;
constexpr std::uint8_t type_decimal = 246;

constexpr std::size_t max_scalar_bytes = 64;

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

}  // namespace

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

}  // namespace tailrace::mysql::binlog
