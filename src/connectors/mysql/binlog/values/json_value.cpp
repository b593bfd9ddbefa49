#include "connectors/mysql/binlog/values/json_value.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/text/digits.h"
#include "base/text/json_text.h"
#include "connectors/mysql/binlog/values/json_scalar.h"
#include "connectors/mysql/client/json_double.h"

namespace tailrace::mysql::binlog {
namespace {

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

void append_scalar(Buffer& out, JsonType type, ByteReader in, JsonBudget& budget) {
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
