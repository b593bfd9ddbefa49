#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/text/digits.h"
#include "base/text/json_text.h"
#include "change/table_schema.h"
#include "change/text/column_text.h"
#include "change/text/temporal_text.h"
#include "change/value.h"
#include "format/json/float_text.h"
#include "format/json/literal.h"

namespace tailrace {

// Writes one column's values as JSON. The table's name and the column must outlive it.
class JsonValueWriter {
 public:
  JsonValueWriter(const TableName& table, const Column& column, bool null_as_object = false);

  // Appends `prefix`, then `value`. Throws DecodeError, which does not name the column.
  void append(Buffer& out, const Literal& prefix, const Value& value) {
    std::size_t size = std::min(value.as_bytes().size(), short_string_bytes);
    char* at = prefix.write(out.room(prefix.room() + room() + json_string_room(size)));
    if (char* end = write_common(at, value, size)) [[likely]] {
      out.advance_to(end);
    } else {
      out.advance_to(at);
      append_uncommon(out, value);
    }
  }

  // For a value that `write_common` has left.
  [[gnu::noinline]] void append_uncommon(Buffer& out, const Value& value);

  // What `write_common` needs besides `json_string_room` for the value's bytes.
  [[nodiscard]] std::size_t room() const { return scalar_room_; }

  // Writes a common value straight into that room, and takes its bytes from `allowance`, the bytes
  // that the room was made for. Returns null for any other, after which `allowance` is void.
  [[gnu::always_inline]] char* write_common(char* out, const Value& value,
                                            std::size_t& allowance) const {
    if (value.is_null()) return copy(out, "null");
    const auto fits = [&] {
      return !__builtin_sub_overflow(allowance, value.as_bytes().size(), &allowance);
    };
    switch (type_) {
      case ColumnType::signed_integer: return write_integer(out, value.as_int());
      case ColumnType::unsigned_integer:
      case ColumnType::year: return write_integer(out, value.as_uint());
      case ColumnType::float32: return write_json_float(out, static_cast<float>(value.as_double()));
      case ColumnType::float64: return write_json_float(out, value.as_double());
      case ColumnType::decimal: return fits() ? copy(out, value.as_bytes()) : nullptr;
      case ColumnType::text:
        return is_utf8_ && fits() ? write_json_string(out, value.as_bytes()) : nullptr;
      case ColumnType::json:
        return value.tag() == Value::Tag::spelled_json && !null_as_object_ && fits()
                   ? copy(out, value.as_bytes())
                   : nullptr;
      case ColumnType::enumeration:
        return value.as_uint() < labels_.size() ? labels_[value.as_uint()].write(out) : nullptr;
      case ColumnType::date: return quote(write_date(quote(out), value.as_civil()));
      case ColumnType::time: return quote(write_time(quote(out), value.as_int()));
      case ColumnType::datetime: return quote(write_datetime(quote(out), value.as_civil(), 'T'));
      case ColumnType::timestamp:
        return copy(write_datetime(quote(out), value.as_civil(), 'T'), "Z\"");
      default: return nullptr;
    }
  }

 private:
  static char* copy(char* out, Bytes text) { return std::copy_n(text.data(), text.size(), out); }
  static char* quote(char* out) {
    *out = '"';
    return out + 1;
  }

  void append_document(Buffer& out, const Value& value);
  void append_quoted(Buffer& out, char* (*write)(char*, Bytes), Bytes stored) const;

  ColumnType type_;
  bool is_utf8_;
  bool null_as_object_;  // A JSON null is to differ from SQL's.
  bool warned_ = false;
  std::size_t scalar_room_ = 64;  // For any number, time or address, or the longest label.
  std::vector<Literal> labels_;   // Of an ENUM, by index, with their quotes.
  ColumnText text_;
  const TableName& table_;
  const Column& column_;
};

// `utf8` as a JSON string, for plans.
[[nodiscard]] std::string json_quoted(Bytes utf8);

// Each value is JSON already.
using JsonMembers = std::map<std::string_view, std::string>;
[[nodiscard]] std::string json_object(const JsonMembers& members);

}  // namespace tailrace
