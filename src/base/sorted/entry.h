#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "base/buffer.h"
#include "base/byte_reader.h"

namespace tailrace::sorted {

// As ByteReader::packed reads it.
inline void append_packed(Buffer& out, std::uint64_t number) {
  if (number < 251) return out.append(static_cast<char>(number));
  const std::size_t size = number >> 16 == 0 ? 2 : number >> 24 == 0 ? 3 : 8;
  char* room = out.room(1 + sizeof number);
  room[0] = static_cast<char>(size == 8 ? 254 : 250 + size);
  std::memcpy(room + 1, &number, sizeof number);
  out.advance_to(room + 1 + size);
}

// For keys: the count of its bytes, then those, big-endian. So numbers sort as their bytes do, and
// none is a prefix of another.
inline void append_ordered(Buffer& out, std::uint64_t number) {
  const int size = (static_cast<int>(std::bit_width(number)) + 7) / 8;
  const std::uint64_t bytes = size == 0 ? 0 : __builtin_bswap64(number << (64 - 8 * size));
  char* room = out.room(1 + sizeof number);
  room[0] = static_cast<char>(size);
  std::memcpy(room + 1, &bytes, sizeof bytes);
  out.advance_to(room + 1 + size);
}
[[nodiscard]] inline std::uint64_t read_ordered(ByteReader& in) { return in.uint_be(in.u8()); }

// In memory and in files alike:
//
//   packed, bytes   the key
//   packed, bytes   the value, whose size counts one more; or a 0 for a tombstone
struct Entry {
  Bytes key;
  std::optional<Bytes> value;

  [[nodiscard]] static Entry read(ByteReader& in) {
    const Bytes key = in.packed_bytes();
    const std::uint64_t size = in.packed();
    return {key, size == 0 ? std::nullopt : std::optional{in.bytes(size - 1)}};
  }
  void append_to(Buffer& out) const {
    append_packed(out, key.size());
    out.append(key);
    append_packed(out, value ? value->size() + 1 : 0);
    if (value) out.append(*value);
  }
};

// Walks entries in the order of their keys. Each call gives the entry that it has come to, which is
// valid until the next call; or null past the last.
class Cursor {
 public:
  virtual ~Cursor() = default;

  // To the first entry whose key is not below `key`.
  [[nodiscard]] virtual const Entry* seek(Bytes key) = 0;
  [[nodiscard]] virtual const Entry* next() = 0;
};

}  // namespace tailrace::sorted
