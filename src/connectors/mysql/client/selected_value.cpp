#include "connectors/mysql/client/selected_value.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/time_zone.h"

namespace tailrace::mysql {
namespace {

[[noreturn]] void throw_malformed(const Column& column) {
  throw DecodeError{
      fmt::format("the server gave column {} a value that is not of its type", column.name),
      Fix{"run CHECK TABLE on it"}};
}

template <typename Number>
Number number(const Column& column, Bytes text) {
  const auto parsed = parse_number<Number>(text);
  if (!parsed) throw_malformed(column);
  return *parsed;
}

// Reads the numbers in `2024-02-29 13:05:09.25`, whatever stands between them.
class Digits {
 public:
  explicit Digits(Bytes text) : at_{text.data()}, end_{at_ + text.size()} {}

  std::uint64_t next() {
    std::uint64_t value = 0;
    for (; at_ != end_ && is_digit(*at_); ++at_) value = value * 10 + (*at_ - '0');
    if (at_ != end_) ++at_;
    return value;
  }

  std::uint64_t microseconds() {
    std::uint64_t value = 0;
    for (int i = 0; i < 6; ++i) value = value * 10 + (at_ != end_ ? *at_++ - '0' : 0);
    return value;
  }

 private:
  const char* at_;
  const char* end_;
};

CivilTime civil_time(Bytes text) {
  Digits digits{text};
  CivilTime time{};
  time.year = digits.next();
  time.month = digits.next();
  time.day = digits.next();
  time.hour = digits.next();
  time.minute = digits.next();
  time.second = digits.next();
  time.microsecond = digits.microseconds();
  return time;
}

std::int64_t time_microseconds(Bytes text) {
  const bool negative = text.starts_with('-');
  Digits digits{text.substr(negative ? 1 : 0)};
  std::uint64_t seconds = 0;
  for (int i = 0; i < 3; ++i) seconds = seconds * 60 + digits.next();
  const auto magnitude = static_cast<std::int64_t>(seconds * 1'000'000 + digits.microseconds());
  return negative ? -magnitude : magnitude;
}

Bytes without_zerofill(Bytes text) {
  while (text.size() > 1 && text[0] == '0' && is_digit(text[1])) text.remove_prefix(1);
  return text;
}

std::uint64_t label_number(const Column& column, Bytes text) {
  const auto value = number<std::uint64_t>(column, text);
  const std::size_t labels = column.labels.size();
  if (column.type == ColumnType::set ? labels < 64 && value >> labels != 0 : value > labels) {
    throw_malformed(column);
  }
  return value;
}

Value sized(const Column& column, Bytes text, std::size_t size) {
  if (text.size() != size) throw_malformed(column);
  return Value::of_bytes(text);
}

}  // namespace

std::string select_sql(const Column& column, bool is_in_zone) {
  std::string name = quote_name(column.name);
  switch (column.type) {
    // As text, a FLOAT has 6 digits and a DOUBLE(M,D) has D. Adding zero would lose a -0.
    case ColumnType::float32:
    case ColumnType::float64: return name + " * 1e0";
    case ColumnType::year:
    case ColumnType::bit:
    case ColumnType::enumeration:
    case ColumnType::set: return "CAST(" + name + " AS UNSIGNED)";
    case ColumnType::uuid:
    case ColumnType::inet6: return "CAST(" + name + " AS BINARY(16))";
    case ColumnType::inet4: return "CAST(" + name + " AS BINARY(4))";
    case ColumnType::timestamp: return is_in_zone ? utc_value_sql(name) : name;
    default: return name;
  }
}

Value parse_selected(const Column& column, Bytes text) {
  switch (column.type) {
    case ColumnType::signed_integer: return Value::of_int(number<std::int64_t>(column, text));
    case ColumnType::unsigned_integer:
    case ColumnType::year:
    case ColumnType::bit: return Value::of_uint(number<std::uint64_t>(column, text));
    case ColumnType::enumeration:
    case ColumnType::set: return Value::of_uint(label_number(column, text));
    // A virtual FLOAT column can come unrounded.
    case ColumnType::float32:
      return Value::of_double(static_cast<float>(number<double>(column, text)));
    case ColumnType::float64: return Value::of_double(number<double>(column, text));
    case ColumnType::decimal: return Value::of_bytes(without_zerofill(text));
    case ColumnType::time: return Value::of_int(time_microseconds(text));
    case ColumnType::date:
    case ColumnType::datetime:
    case ColumnType::timestamp: return Value::of_civil(civil_time(text));
    case ColumnType::uuid:
    case ColumnType::inet6: return sized(column, text, 16);
    case ColumnType::inet4: return sized(column, text, 4);
    default: return Value::of_bytes(text);
  }
}

std::string literal_sql(const Column& column, const std::string& charset, Bytes text) {
  const auto bare = [&] {
    if (text.empty() || text.find_first_not_of("0123456789+-.e") != Bytes::npos) {
      throw_malformed(column);
    }
    return std::string{text};
  };
  switch (column.type) {
    case ColumnType::float32:
    case ColumnType::float64: return text.find('e') == Bytes::npos ? bare() + "e0" : bare();
    case ColumnType::signed_integer:
    case ColumnType::unsigned_integer:
    case ColumnType::year:
    case ColumnType::bit:
    case ColumnType::enumeration:
    case ColumnType::set:
    case ColumnType::decimal: return bare();
    case ColumnType::time:
    case ColumnType::date:
    case ColumnType::datetime:
    case ColumnType::timestamp: return quote_text(text);
    default: return fmt::format("_{} X'{}'", charset.empty() ? "binary" : charset, to_hex(text));
  }
}

}  // namespace tailrace::mysql
