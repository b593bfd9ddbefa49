#pragma once

#include <cstdint>
#include <cstring>
#include <string>

#include "base/buffer.h"

// Typed rows as they go into Parquet files and come out of them. A record has one cell for each
// field, in order:
//
//   0         NULL
//   1, value  otherwise; the value is, little-endian:
//               8 bytes            integers, days and microseconds; and both floats, as a double
//               16 bytes           a decimal without its point, in two's complement
//               4 bytes, and more  a size, and that many bytes: text, binary or 32-bit floats
//
// So a cell stays the same when its type is widened.
namespace tailrace::parquet {

enum class Type : std::uint8_t {
  int32,
  int64,
  uint64,
  float32,
  float64,
  date,
  timestamp,
  timestamptz,
  decimal,
  string,
  json,
  binary,
  float_list,
};

struct Field {
  std::string name;
  Type type = Type::string;
  unsigned precision = 0;  // These two are a decimal's. The first is at most 38.
  unsigned scale = 0;
  int id = -1;  // Iceberg's, or none.
  int element_id = -1;
  bool is_required = false;
  bool has_few_values = false;  // A dictionary pays.

  friend bool operator==(const Field&, const Field&) = default;
};

__extension__ using Int128 = __int128;

// Zero for the types whose values have a size.
[[nodiscard]] constexpr std::size_t width_of(Type type) {
  return type < Type::decimal ? 8 : type == Type::decimal ? sizeof(Int128) : 0;
}

inline void append_null_cell(Buffer& out) { out.append('\0'); }

// `Number` is std::int64_t, std::uint64_t, double or Int128.
template <typename Number>
void append_number_cell(Buffer& out, Number number) {
  static_assert(sizeof number >= 8);
  char* at = out.room(1 + sizeof number);
  *at = 1;
  std::memcpy(at + 1, &number, sizeof number);
  out.advance_to(at + 1 + sizeof number);
}

inline void append_sized_cell(Buffer& out, Bytes bytes) {
  const auto size = static_cast<std::uint32_t>(bytes.size());
  char* at = out.room(1 + sizeof size + size);
  *at = 1;
  std::memcpy(at + 1, &size, sizeof size);
  if (size != 0) std::memcpy(at + 1 + sizeof size, bytes.data(), size);
  out.advance_to(at + 1 + sizeof size + size);
}

// A view into a record.
struct Cell {
  Bytes whole;  // As it stands there.
  Bytes value;  // Without the first byte and any size.

  [[nodiscard]] bool is_null() const { return whole.front() == 0; }

  template <typename Number>
  [[nodiscard]] Number as() const {
    Number number;
    std::memcpy(&number, value.data(), sizeof number);
    return number;
  }
};

// Removes the first cell of `record`, which this process has made.
[[nodiscard]] inline Cell take_cell(Bytes& record, Type type) {
  std::size_t head = 1;
  std::size_t size = record.front() == 0 ? 0 : width_of(type);
  if (record.front() != 0 && size == 0) {
    std::uint32_t stated = 0;
    std::memcpy(&stated, record.data() + 1, sizeof stated);
    head += sizeof stated;
    size = stated;
  }
  const Cell cell{{record.data(), head + size}, {record.data() + head, size}};
  record.remove_prefix(head + size);
  return cell;
}

}  // namespace tailrace::parquet
