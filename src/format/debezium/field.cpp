#include "format/debezium/field.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/byte_reader.h"
#include "base/digest.h"
#include "base/text/digits.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/text/address_text.h"
#include "change/text/temporal_text.h"
#include "format/java/java_text.h"
#include "format/wkb.h"

namespace tailrace::debezium {
namespace {

constexpr CivilTime epoch{.day = 1, .month = 1, .year = 1970};
constexpr std::int64_t microseconds_per_day = 86'400'000'000;

void append_number(Buffer& out, std::int64_t number) {
  out.advance_to(write_integer(out.room(max_integer_bytes), number));
}

void append_base64(Buffer& out, Bytes bytes) { out.append('"' + to_base64(bytes) + '"'); }

// BigInteger.toByteArray of the digits: big-endian two's complement, as short as it can be.
std::string unscaled_bytes(Bytes decimal) {
  std::string bytes(decimal.size() / 2 + 2, '\0');
  const auto each_byte = [&](unsigned carry, auto next) {
    for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte, carry >>= 8) {
      carry += next(static_cast<std::uint8_t>(*byte));
      *byte = static_cast<char>(carry);
    }
  };
  for (const char digit : decimal) {
    if (is_digit(digit)) each_byte(digit - '0', [](unsigned byte) { return byte * 10; });
  }
  if (decimal.starts_with('-')) each_byte(1, [](unsigned byte) { return byte ^ 0xffU; });
  std::size_t start = 0;
  while (start + 1 < bytes.size() &&
         bytes[start] == ((bytes[start + 1] & 0x80) != 0 ? '\xff' : '\0')) {
    ++start;
  }
  return bytes.substr(start);
}

void append_floats(Buffer& out, ByteReader floats) {
  std::vector<std::string> numbers;
  while (!floats.empty()) numbers.push_back(java::number_text(floats.f32le()));
  out.append("[" + join(numbers, ",") + "]");
}

bool is_civil(ColumnType type) {
  return type == ColumnType::date || type == ColumnType::datetime || type == ColumnType::timestamp;
}

bool has_no_day(CivilTime time) { return time.month == 0 || time.day == 0; }

}  // namespace

Field::Field(const TableSchema& table, const Column& column, const Config& config)
    : column_{column},
      config_{config},
      flavor_{table.flavor},
      is_boolean_{
          column.declared.type == "tinyint" &&
          std::ranges::count(config.boolean_columns, table.name.text() + "." + column.name) != 0},
      text_{column},
      name_{java::quoted(column.name) + ":"},
      default_{default_json()} {}

std::string Field::default_json() try {
  const std::optional<ColumnDefault>& given = column_.declared.unlogged.default_value;
  if (!given) return {};
  Value value = given->is_now ? Value::of_civil(epoch) : given->scalar;
  if (is_civil(column_.type)) {
    const bool is_timestamp = column_.type == ColumnType::timestamp;
    const bool is_zero = has_no_day(value.as_civil()) || (is_timestamp && given->is_now);
    if (is_zero && column_.declared.is_nullable) return {};
    if (is_zero) value = Value::of_civil(epoch);
  }
  Buffer json;
  if (!value.is_null()) {
    append_present(json, value);
  } else if (column_.type == ColumnType::decimal || column_.type == ColumnType::binary) {
    append_present(json, Value::of_bytes(given->bytes));
  } else {
    java::append_string(json, given->bytes);
  }
  return std::string{json.view()};
} catch (const DecodeError&) {
  return {};  // Debezium too leaves out a default that it cannot convert.
}

std::string Field::schema() const {
  const ConnectType type =
      is_boolean_ ? ConnectType{R"("type":"boolean")"} : connect_type_of(column_, flavor_, config_);
  const bool is_optional = column_.declared.is_nullable || (column_.type == ColumnType::geometry &&
                                                            !column_.declared.unlogged.is_point);
  return fmt::format(R"({{{},"optional":{}{}{},"field":{}}})", type.type, is_optional,
                     type.logical_name, default_.empty() ? "" : R"(,"default":)" + default_,
                     java::quoted(column_.name));
}

bool Field::is_missing(const Value& value) const {
  if (value.is_null()) return true;
  if (column_.type == ColumnType::geometry) return value.as_bytes().empty();
  return (column_.type == ColumnType::date || column_.type == ColumnType::datetime) &&
         has_no_day(value.as_civil());
}

void Field::append(Buffer& out, const Value& value, const Config::Converter& converter) {
  out.append(name_);
  const bool is_nullable = column_.declared.is_nullable;
  if (!is_missing(value)) return append_present(out, value);
  if (!default_.empty() && (converter.replaces_null || !is_nullable)) return out.append(default_);
  out.append(is_nullable || !is_civil(column_.type) ? "null" : "0");
}

void Field::append_present(Buffer& out, const Value& value) {
  const Bytes bytes = value.as_bytes();
  switch (column_.type) {
    case ColumnType::signed_integer:
    case ColumnType::unsigned_integer: return append_integer(out, value);
    case ColumnType::year: return append_number(out, value.as_int() == 0 ? 1900 : value.as_int());
    case ColumnType::bit: return append_bits(out, value.as_uint());
    case ColumnType::float32:
      return out.append(column_.declared.unlogged.has_fixed_digits
                            ? java::number_text(value.as_double())
                            : java::number_text(static_cast<float>(value.as_double())));
    case ColumnType::float64: return out.append(java::number_text(value.as_double()));
    case ColumnType::decimal: return append_decimal(out, bytes);
    case ColumnType::json:
      if (flavor_ == Flavor::mysql) return java::append_string(out, java::compact_json(bytes));
      [[fallthrough]];
    case ColumnType::text: return java::append_string(out, text_.of_text(bytes));
    case ColumnType::binary: return append_binary(out, bytes);
    case ColumnType::enumeration:
      return java::append_string(out, text_.of_enumeration(value.as_uint()));
    case ColumnType::set: return java::append_string(out, text_.of_set(value.as_uint()));
    case ColumnType::time: return append_time(out, value.as_int());
    case ColumnType::date:
    case ColumnType::datetime:
    case ColumnType::timestamp: return append_civil(out, value.as_civil());
    case ColumnType::geometry: return append_geometry(out, bytes);
    case ColumnType::vector: return append_floats(out, ByteReader{bytes});
    case ColumnType::uuid:
    case ColumnType::inet4:
    case ColumnType::inet6: return java::append_string(out, address_text(column_.type, bytes));
  }
}

void Field::append_integer(Buffer& out, const Value& value) const {
  if (is_boolean_) return out.append(value.as_int() != 0 ? "true" : "false");
  if (config_.is_bigint_precise && column_.declared.is_unsigned &&
      column_.declared.type == "bigint") {
    return append_base64(out, unscaled_bytes(std::to_string(value.as_uint())));
  }
  append_number(out, value.as_int());
}

void Field::append_bits(Buffer& out, std::uint64_t bits) const {
  if (column_.bits == 1) return out.append(bits != 0 ? "true" : "false");
  std::string lowest_first;
  for (unsigned at = 0; at < std::min(column_.bits, 64U); at += 8) {
    lowest_first += static_cast<char>(bits >> at);
  }
  append_base64(out, lowest_first);
}

void Field::append_decimal(Buffer& out, Bytes digits) const {
  switch (config_.decimals) {
    case Config::Decimals::precise: return append_base64(out, unscaled_bytes(digits));
    case Config::Decimals::text: return java::append_string(out, digits);
    case Config::Decimals::floating:
      return out.append(java::number_text(parse_number<double>(digits).value()));
  }
}

void Field::append_binary(Buffer& out, Bytes bytes) const {
  if (config_.binaries == Config::Binaries::hex) return out.append('"' + to_hex(bytes) + '"');
  append_base64(out, bytes);
}

void Field::append_time(Buffer& out, std::int64_t microseconds) const {
  if (!config_.has_connect_times) return append_number(out, microseconds);
  if (microseconds < 0 || microseconds >= microseconds_per_day) {
    throw DecodeError{"a TIME is not a time of day, as time.precision.mode = connect needs",
                      Fix{"use the default mode, or leave the column out with exclude_columns"}};
  }
  append_number(out, microseconds / 1000);
}

void Field::append_civil(Buffer& out, CivilTime time) const {
  using namespace std::chrono;
  if (column_.type == ColumnType::timestamp) {
    const CivilTime shown = has_no_day(time) ? epoch : time;
    return out.append('"' + datetime_text(shown, 'T', column_.declared.scale) + "Z\"");
  }
  const auto stored_year = static_cast<int>(time.year);
  const int century = !config_.adjusts_years || stored_year >= 100 ? 0
                      : stored_year < 70                           ? 2000
                                                                   : 1900;
  const year_month_day date{year{century + stored_year}, month{static_cast<unsigned>(time.month)},
                            day{static_cast<unsigned>(time.day)}};
  if (!date.ok()) {
    throw DecodeError{"a date is not on the calendar, so Debezium's types cannot hold it",
                      Fix{"leave the column out with exclude_columns, or skip this row"}};
  }
  const days since_epoch = sys_days{date}.time_since_epoch();
  if (column_.type == ColumnType::date) return append_number(out, since_epoch.count());
  const microseconds whole = since_epoch + hours{time.hour} + minutes{time.minute} +
                             seconds{time.second} + microseconds{time.microsecond};
  append_number(
      out, has_microseconds(column_, config_) ? whole.count() : floor<milliseconds>(whole).count());
}

void Field::append_geometry(Buffer& out, Bytes stored) const {
  WkbReader reader{stored};
  const auto srid = static_cast<std::int32_t>(reader.srid());
  const Bytes wkb = stored.substr(sizeof srid);
  out.append('{');
  if (column_.declared.unlogged.is_point) {
    if (reader.header() != WkbReader::Kind::point) throw DecodeError{"a POINT holds another shape"};
    for (const Bytes name : {"x", "y"}) {
      out.append(fmt::format(R"("{}":{},)", name, java::number_text(reader.coordinate())));
    }
  }
  out.append(fmt::format(R"("wkb":"{}","srid":{}}})", to_base64(wkb),
                         srid == 0 ? "null" : std::to_string(srid)));
}

}  // namespace tailrace::debezium
