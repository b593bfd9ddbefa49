#include "connectors/mysql/sink/literals.h"

#include <algorithm>
#include <charconv>

#include "base/text/digits.h"
#include "base/text/text.h"
#include "change/text/address_text.h"
#include "change/text/temporal_text.h"
#include "connectors/mysql/client/json_types.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t scalar_bytes = 64;

void append_text(Buffer& out, const Charset& charset, Bytes text) {
  if (charset.is_utf8()) return append_quoted(out, text);
  out.append('_');
  out.append(charset.name());
  if (charset.is_binary()) return append_quoted(out, text);
  out.append(" X'");
  out.advance_to(write_hex(out.room(2 * text.size()), text));
  out.append('\'');
}

// The log has labels in the column's charset, and the catalog in UTF-8.
void append_labels(Buffer& out, const Column& column, std::uint64_t value) {
  if (value == 0) return out.append('0');
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < column.labels.size() && column.type == ColumnType::set; ++i) {
    if ((value >> i & 1) != 0) labels.push_back(column.charset.to_utf8(column.labels[i]));
  }
  if (labels.empty()) labels.push_back(column.charset.to_utf8(column.labels.at(value - 1)));
  if (column.charset.is_binary()) out.append("_binary");
  append_quoted(out, join(labels, ","));
}

char* write_double(char* out, double number) {
  char* end = std::to_chars(out, out + scalar_bytes, number).ptr;
  // Without an exponent the number would be read as a DECIMAL.
  return std::find(out, end, 'e') != end ? end : std::copy_n("e0", 2, end);
}

// So that a value gives the same literal from a column with more digits.
Bytes without_trailing_zeros(Bytes decimal) {
  if (decimal.find('.') == Bytes::npos) return decimal;
  const std::size_t last = decimal.find_last_not_of('0');
  return decimal.substr(0, decimal[last] == '.' ? last : last + 1);
}

}  // namespace

void append_quoted(Buffer& out, Bytes text) {
  char* at = out.room(2 * text.size() + 2);
  *at++ = '\'';
  for (const char c : text) {
    if (c == '\'' || c == '\\') *at++ = '\\';
    *at++ = c;
  }
  *at++ = '\'';
  out.advance_to(at);
}

std::string take_quoted(Bytes& sql) {
  std::string text;
  std::size_t at = sql.find('\'') + 1;
  for (; at < sql.size() && sql[at] != '\''; ++at) text += sql.at(sql[at] == '\\' ? ++at : at);
  sql.remove_prefix(std::min(at + 1, sql.size()));
  return text;
}

void append_literal(Buffer& out, const Column& column, const Value& value) {
  if (value.is_null()) return out.append("NULL");
  const auto bare = [&](auto write, auto... what) {
    out.advance_to(write(out.room(scalar_bytes), what...));
  };
  const auto quoted = [&](auto write, auto... what) {
    out.append('\'');
    bare(write, what...);
    out.append('\'');
  };
  switch (column.type) {
    case ColumnType::signed_integer: return bare(write_integer<std::int64_t>, value.as_int());
    case ColumnType::unsigned_integer:
    case ColumnType::year:
    case ColumnType::bit: return bare(write_integer<std::uint64_t>, value.as_uint());
    case ColumnType::float32:
    case ColumnType::float64: return bare(write_double, value.as_double());
    case ColumnType::decimal: return out.append(without_trailing_zeros(value.as_bytes()));
    case ColumnType::json:
      if (column.charset.is_utf8() && has_json_marks(value.as_bytes()))
        return append_quoted(out, without_json_marks(value.as_bytes()));
      [[fallthrough]];
    case ColumnType::text: return append_text(out, column.charset, value.as_bytes());
    case ColumnType::binary:
    case ColumnType::geometry:
    case ColumnType::vector: out.append("_binary"); return append_quoted(out, value.as_bytes());
    case ColumnType::enumeration:
    case ColumnType::set: return append_labels(out, column, value.as_uint());
    case ColumnType::date: return quoted(write_date, value.as_civil());
    case ColumnType::time: return quoted(write_time, value.as_int());
    case ColumnType::datetime:
    case ColumnType::timestamp: return quoted(write_datetime, value.as_civil(), ' ');
    case ColumnType::uuid: return quoted(write_uuid, value.as_bytes());
    case ColumnType::inet4: return quoted(write_inet4, value.as_bytes());
    case ColumnType::inet6: return quoted(write_inet6, value.as_bytes());
  }
}

}  // namespace tailrace::mysql
