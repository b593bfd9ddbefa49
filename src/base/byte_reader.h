#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/bytes.h"

namespace tailrace {

// The one checked reader under every binary parser. Reading past the end throws DecodeError.
// The views that it returns point into the input.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(Bytes input) : at_{input.data()}, end_{input.data() + input.size()} {}

  [[nodiscard]] std::size_t remaining() const { return static_cast<std::size_t>(end_ - at_); }
  [[nodiscard]] bool empty() const { return at_ == end_; }

  [[gnu::always_inline]] Bytes bytes(std::uint64_t size) {
    if (size > remaining()) [[unlikely]] {
      throw_too_short(size, remaining());
    }
    const Bytes result{at_, size};
    at_ += size;
    return result;
  }
  Bytes rest() { return bytes(remaining()); }
  void skip(std::uint64_t size) { bytes(size); }

  std::uint8_t u8() { return load<std::uint8_t>(); }
  std::uint16_t u16le() { return load<std::uint16_t>(); }
  std::uint32_t u32le() { return load<std::uint32_t>(); }
  std::uint64_t u64le() { return load<std::uint64_t>(); }
  float f32le() { return load<float>(); }
  double f64le() { return load<double>(); }

  // An unsigned integer of 0 to 8 bytes.
  [[gnu::always_inline]] std::uint64_t uint_le(std::size_t size) {
    std::uint64_t value = 0;
    if (size < 8 && remaining() >= 8) [[likely]] {
      std::memcpy(&value, at_, 8);
      at_ += size;
      return value & ((std::uint64_t{1} << (8 * size)) - 1);
    }
    if (size == 8) return u64le();
    const Bytes field = bytes(size);
    for (std::size_t i = size; i-- > 0;) value = value << 8 | static_cast<std::uint8_t>(field[i]);
    return value;
  }
  [[gnu::always_inline]] std::uint64_t uint_be(std::size_t size) {
    return size == 0 ? 0 : __builtin_bswap64(uint_le(size)) >> (64 - 8 * size);
  }

  // A length-encoded integer: one byte under 251, or 252, 253, 254 and then 2, 3 or 8 bytes.
  std::uint64_t packed() {
    const std::uint8_t first = u8();
    if (first < 251) [[likely]] {
      return first;
    }
    if (first == 251 || first == 255) throw_not_packed(first);
    return uint_le(first == 254 ? 8 : first - 250);
  }
  Bytes packed_bytes() { return bytes(packed()); }

 private:
  template <typename T>
  [[gnu::always_inline]] T load() {
    T value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }

  [[noreturn]] static void throw_too_short(std::uint64_t wanted, std::size_t left);
  [[noreturn]] static void throw_not_packed(unsigned first);

  const char* at_ = nullptr;
  const char* end_ = nullptr;
};

}  // namespace tailrace
