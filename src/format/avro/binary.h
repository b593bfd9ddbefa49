#pragma once

#include <cstdint>
#include <cstring>

#include "base/buffer.h"

// Avro's binary encoding (Avro 1.11, "Binary Encoding"), and Confluent's header before it.
namespace tailrace::avro {

inline constexpr std::size_t max_long_bytes = 10;
inline constexpr std::size_t header_bytes = 5;

// Zigzag, then seven bits a byte from the lowest. An `int` and a union's branch are written alike.
[[gnu::always_inline]] inline char* write_long(char* out, std::int64_t number) {
  auto rest = static_cast<std::uint64_t>(number) << 1 ^ static_cast<std::uint64_t>(number >> 63);
  for (; rest >= 0x80; rest >>= 7) *out++ = static_cast<char>(rest | 0x80);
  *out = static_cast<char>(rest);
  return out + 1;
}

inline void append_long(Buffer& out, std::int64_t number) {
  out.advance_to(write_long(out.room(max_long_bytes), number));
}

// A `string` or `bytes`.
inline void append_sized(Buffer& out, Bytes bytes) {
  char* at = write_long(out.room(max_long_bytes + bytes.size()), std::ssize(bytes));
  if (!bytes.empty()) std::memcpy(at, bytes.data(), bytes.size());
  out.advance_to(at + bytes.size());
}

// A `float` or a `double`.
template <typename Real>
void append_real(Buffer& out, Real number) {
  char* at = out.room(sizeof number);
  std::memcpy(at, &number, sizeof number);
  out.advance_to(at + sizeof number);
}

// The branches of `["null", T]`.
inline void append_null(Buffer& out) { out.append('\0'); }
inline void append_present(Buffer& out) { out.append('\2'); }

// A zero, then the schema's id in 4 big-endian bytes.
inline void append_header(Buffer& out, std::uint32_t schema_id) {
  char* at = out.room(header_bytes);
  *at++ = 0;
  for (int shift = 24; shift >= 0; shift -= 8) *at++ = static_cast<char>(schema_id >> shift);
  out.advance_to(at);
}

}  // namespace tailrace::avro
