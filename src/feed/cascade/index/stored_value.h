#pragma once

#include <optional>
#include <string>

#include "base/sorted/entry.h"
#include "change/table_schema.h"

// A value in the index: its tag in 1 byte, then an ordered number, or packed bytes. None is a
// prefix of another, and small numbers sort in their order.
namespace tailrace {

inline constexpr Bytes unknown_value = "?";

inline void append_indexed(Buffer& out, const Value& value) {
  out.append(static_cast<char>(value.tag()));
  if (value.has_bytes()) {
    sorted::append_packed(out, value.as_bytes().size());
    out.append(value.as_bytes());
  } else if (!value.is_null()) {
    sorted::append_ordered(out, value.as_uint());
  }
}

// For keys, where equal values must give equal bytes.
inline void append_indexed_key(Buffer& out, const Value& value) {
  append_indexed(out, value.has_bytes() ? Value::of_bytes(value.as_bytes()) : value);
}

[[nodiscard]] inline std::string indexed(const Value& value) {
  Buffer out;
  append_indexed(out, value);
  return std::string{out.view()};
}

// False for a number that is past the labels of an ENUM or a SET.
[[nodiscard]] inline bool has_label(const Column& column, const Value& value) {
  if (column.labels.empty() || value.is_null()) return true;
  const std::size_t labels = column.labels.size();
  return column.type == ColumnType::set ? std::size_t(std::bit_width(value.as_uint())) <= labels
                                        : value.as_uint() <= labels;
}

// Nothing for `unknown_value`.
[[nodiscard]] inline std::optional<Value> read_indexed(ByteReader& in) {
  const std::uint8_t first = in.u8();
  if (first == unknown_value[0]) return std::nullopt;
  const auto tag = static_cast<Value::Tag>(first);
  if (tag == Value::Tag::null) return Value{};
  if (tag == Value::Tag::scalar) return Value::of_uint(sorted::read_ordered(in));
  return Value::of_bytes(in.packed_bytes(), tag);
}

}  // namespace tailrace
