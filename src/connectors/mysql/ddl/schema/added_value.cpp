#include "connectors/mysql/ddl/schema/added_value.h"

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/packed_row.h"
#include "change/table_filter.h"

namespace tailrace::mysql {
namespace {

using Packed = std::optional<std::string>;

std::string packed_value(Value value) { return pack({&value, 1}); }

bool are_digits(std::string_view text) { return std::ranges::all_of(text, is_digit); }

// Without a plus, an exponent or leading zeros.
bool is_plain_integer(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  return text == "0" || (!digits.empty() && digits[0] != '0' && are_digits(digits));
}

// The server refuses a default that is out of range.
template <typename Number>
Packed added_integer(std::string_view text) {
  const auto number = is_plain_integer(text) ? parse_number<Number>(text) : std::nullopt;
  return number ? Packed{packed_value(Value::of_uint(static_cast<std::uint64_t>(*number)))}
                : std::nullopt;
}

Packed added_decimal(std::string_view text, unsigned scale) {
  const auto [whole, after] = cut(text, '.');
  std::string fraction{after.value_or("")};
  if (!is_plain_integer(whole) || !are_digits(fraction) || fraction.size() > scale) return {};
  fraction.resize(scale, '0');
  return packed_value(Value::of_bytes(std::string{whole} + (scale != 0 ? "." : "") + fraction));
}

// Every server and precision holds small integers exactly.
Packed added_float(std::string_view text) {
  const auto [whole, after] = cut(text, '.');
  const auto number = is_plain_integer(whole) ? parse_number<std::int16_t>(whole) : std::nullopt;
  if (!number || after.value_or("").find_first_not_of('0') != Bytes::npos) return {};
  return packed_value(Value::of_double(*number));
}

// Quotes are not kept, and the server respells a number. Other bytes than ASCII go through the
// session's charsets, and trailing spaces may be cut.
bool is_stored_as_written(std::string_view text, const Column& column) {
  const auto is_printable = [](char each) { return each >= ' ' && each <= '~'; };
  const bool may_be_number = text.find_first_of("0123456789-.") == 0;
  return std::ranges::all_of(text, is_printable) && !text.ends_with(' ') &&
         (!may_be_number || is_plain_integer(text)) && column.charset.to_utf8(text) == text;
}

// Labels are matched by their collation, and a number may be a label's place.
Packed added_label(std::string_view text, const Column& column) {
  const auto found = std::ranges::find(column.labels, text);
  const auto is_plain = [&](const std::string& label) {
    return is_stored_as_written(label, column);
  };
  if (found == column.labels.end() || is_plain_integer(text) ||
      !std::ranges::all_of(column.labels, is_plain) ||
      std::ranges::count(column.labels, fold_case(text), fold_case) != 1)
    return {};
  return packed_value(Value::of_uint(found - column.labels.begin() + 1));
}

// `2020-01-31`, or `2020-01-31 23:59:00.5` with no more digits than the column keeps.
Packed added_time(std::string_view text, const DeclaredColumn& added) {
  std::string full = "0000-00-00 00:00:00.000000";
  const std::size_t longest = added.type == "date" ? 10 : added.scale == 0 ? 19 : 20 + added.scale;
  if ((text.size() != 10 && text.size() < 19) || text.size() > std::min(longest, full.size()))
    return {};
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_digit(full[i]) ? !is_digit(text[i]) : text[i] != full[i]) return {};
    full[i] = text[i];
  }
  const auto part = [&](std::size_t at, std::size_t size) {
    return parse_number<std::uint64_t>(full.substr(at, size)).value();
  };
  CivilTime time{};
  time.year = part(0, 4);
  time.month = part(5, 2);
  time.day = part(8, 2);
  time.hour = part(11, 2);
  time.minute = part(14, 2);
  time.second = part(17, 2);
  time.microsecond = part(20, 6);
  return packed_value(Value::of_civil(time));
}

Packed literal_value(std::string_view text, const DeclaredColumn& added, const Column& column) {
  switch (column.type) {
    case ColumnType::signed_integer: return added_integer<std::int64_t>(text);
    case ColumnType::unsigned_integer: return added_integer<std::uint64_t>(text);
    case ColumnType::decimal: return added_decimal(text, added.scale);
    case ColumnType::float32:
    case ColumnType::float64: return added_float(text);
    case ColumnType::enumeration: return added_label(text, column);
    case ColumnType::date:
    case ColumnType::datetime: return added_time(text, added);
    case ColumnType::text:
      if (!is_stored_as_written(text, column)) return {};
      return packed_value(Value::of_bytes(text));
    default: return {};
  }
}

// Of a column that is NOT NULL, and has no default.
Packed implicit_value(const DeclaredColumn& added, const Column& column) {
  switch (column.type) {
    case ColumnType::enumeration: return packed_value(Value::of_uint(1));
    case ColumnType::text: return packed_value(Value::of_bytes(""));
    case ColumnType::date:
    case ColumnType::datetime: return packed_value(Value::of_civil({}));
    default: return literal_value("0", added, column);
  }
}

}  // namespace

std::optional<std::string> added_value(const DeclaredColumn& added, const Column& column,
                                       Flavor flavor) {
  using enum DeclaredColumn::Default;
  if (added.is_auto_increment || !added.generated.empty()) return {};
  if (added.default_kind == none)
    return added.not_null ? implicit_value(added, column) : packed_value({});
  // MariaDB has a mode in which an empty string is NULL.
  const bool may_be_null =
      added.default_text.empty() && !added.not_null && flavor == Flavor::mariadb;
  if (added.default_kind != literal || may_be_null) return {};
  return literal_value(added.default_text, added, column);
}

}  // namespace tailrace::mysql
