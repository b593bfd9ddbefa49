#include "format/debezium/field.h"

#include <algorithm>
#include <chrono>

#include "base/digest.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/text/address_text.h"
#include "change/text/temporal_text.h"
#include "format/java/java_text.h"
#include "format/unscaled.h"
#include "format/wkb.h"

namespace tailrace::debezium {
namespace {

constexpr CivilTime epoch{.day = 1, .month = 1, .year = 1970};
constexpr std::int64_t microseconds_per_day = 86'400'000'000;

std::string unscaled_bytes(Bytes decimal) { return std::string{Unscaled{decimal}.bytes()}; }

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
      is_unsigned_bigint_{column.declared.is_unsigned && column.declared.type == "bigint"},
      text_{column},
      default_{read_default()} {}

Constant Field::read_default() try {
  const std::optional<ColumnDefault>& given = column_.declared.unlogged.default_value;
  if (!given) return {};
  Value value = given->is_now ? Value::of_civil(epoch) : given->scalar;
  if (is_civil(column_.type)) {
    const bool is_timestamp = column_.type == ColumnType::timestamp;
    const bool is_zero = has_no_day(value.as_civil()) || (is_timestamp && given->is_now);
    if (is_zero && column_.declared.is_nullable) return {};
    if (is_zero) value = Value::of_civil(epoch);
  }
  if (!value.is_null()) return Constant{convert_present(value)};
  value = Value::of_bytes(given->bytes);
  const bool is_text = column_.type != ColumnType::decimal && column_.type != ColumnType::binary;
  return Constant{is_text ? value : convert_present(value)};
} catch (const DecodeError&) {
  return {};  // Debezium too leaves out a default that it cannot convert.
}

bool Field::is_missing(const Value& value) const {
  if (value.is_null()) return true;
  if (column_.type == ColumnType::geometry) return value.as_bytes().empty();
  return (column_.type == ColumnType::date || column_.type == ColumnType::datetime) &&
         has_no_day(value.as_civil());
}

Value Field::convert(const Value& value) {
  if (!is_missing(value)) return convert_present(value);
  if (column_.declared.is_nullable) return {};
  if (!default_.is_null()) return default_.value();
  return is_civil(column_.type) ? convert_present(Value::of_civil(epoch)) : Value{};
}

Value Field::keep(std::string bytes) {
  kept_ = std::move(bytes);
  return Value::of_bytes(kept_);
}

Value Field::convert_present(const Value& value) {
  const Bytes bytes = value.as_bytes();
  switch (column_.type) {
    case ColumnType::signed_integer:
    case ColumnType::unsigned_integer: return convert_integer(value);
    case ColumnType::year: return Value::of_int(value.as_int() == 0 ? 1900 : value.as_int());
    case ColumnType::bit: return convert_bits(value.as_uint());
    case ColumnType::decimal: return convert_decimal(bytes);
    case ColumnType::json:
      if (flavor_ == Flavor::mysql) return keep(java::compact_json(bytes));
      [[fallthrough]];
    case ColumnType::text: return Value::of_bytes(text_.of_text(bytes));
    case ColumnType::binary:
      if (config_.binaries == Config::Binaries::bytes) return value;
      return keep(config_.binaries == Config::Binaries::hex ? to_hex(bytes) : to_base64(bytes));
    case ColumnType::enumeration: return Value::of_bytes(text_.of_enumeration(value.as_uint()));
    case ColumnType::set: return Value::of_bytes(text_.of_set(value.as_uint()));
    case ColumnType::time: return convert_time(value.as_int());
    case ColumnType::date:
    case ColumnType::datetime:
    case ColumnType::timestamp: return convert_civil(value.as_civil());
    case ColumnType::uuid:
    case ColumnType::inet4:
    case ColumnType::inet6: return keep(std::string{address_text(column_.type, bytes)});
    case ColumnType::float32:
    case ColumnType::float64:
    case ColumnType::geometry:
    case ColumnType::vector: break;
  }
  return value;
}

Value Field::convert_integer(const Value& value) {
  if (is_boolean_) return Value::of_int(value.as_int() != 0 ? 1 : 0);
  if (!is_unsigned_bigint_ || !config_.is_bigint_precise) return value;
  return keep(unscaled_bytes(std::to_string(value.as_uint())));
}

Value Field::convert_bits(std::uint64_t bits) {
  if (column_.bits == 1) return Value::of_int(bits != 0 ? 1 : 0);
  std::string lowest_first;
  for (unsigned at = 0; at < std::min(column_.bits, 64U); at += 8) {
    lowest_first += static_cast<char>(bits >> at);
  }
  return keep(std::move(lowest_first));
}

Value Field::convert_decimal(Bytes digits) {
  if (config_.decimals == Config::Decimals::precise) return keep(unscaled_bytes(digits));
  if (config_.decimals == Config::Decimals::text) return Value::of_bytes(digits);
  return Value::of_double(parse_number<double>(digits).value());
}

Value Field::convert_time(std::int64_t microseconds) const {
  if (!config_.has_connect_times) return Value::of_int(microseconds);
  if (microseconds < 0 || microseconds >= microseconds_per_day) {
    throw DecodeError{"a TIME is not a time of day, as time.precision.mode = connect needs",
                      Fix{"use the default mode, or leave the column out with exclude_columns"}};
  }
  return Value::of_int(microseconds / 1000);
}

Value Field::convert_civil(CivilTime time) {
  using namespace std::chrono;
  if (column_.type == ColumnType::timestamp) {
    const CivilTime shown = has_no_day(time) ? epoch : time;
    return keep(datetime_text(shown, 'T', column_.declared.scale) + "Z");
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
  if (column_.type == ColumnType::date) return Value::of_int(since_epoch.count());
  const microseconds whole = since_epoch + hours{time.hour} + minutes{time.minute} +
                             seconds{time.second} + microseconds{time.microsecond};
  return Value::of_int(has_microseconds() ? whole.count() : floor<milliseconds>(whole).count());
}

Value part_of_geometry(Bytes stored, Origin::Kind part) {
  WkbReader reader{stored};
  const auto srid = static_cast<std::int32_t>(reader.srid());
  if (part == Origin::Kind::srid) return srid == 0 ? Value{} : Value::of_int(srid);
  if (part == Origin::Kind::wkb) return Value::of_bytes(stored.substr(sizeof srid));
  if (reader.header() != WkbReader::Kind::point) throw DecodeError{"a POINT holds another shape"};
  const double x = reader.coordinate();
  return Value::of_double(part == Origin::Kind::x ? x : reader.coordinate());
}

}  // namespace tailrace::debezium
