#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

// The steps that writing and respelling JSON strings share. Each reads at `in` and never at or
// past `end`, moves `in` over what it used, and returns the end of what it wrote.
namespace tailrace::json {

// A step may overwrite this many bytes past the end that it returns.
inline constexpr std::size_t slack_bytes = 16;
// The most that one byte grows to: `\u001f`.
inline constexpr std::size_t max_growth = 6;

#if defined(__SSE2__)

// The next 16 bytes, with zeros for those past `end`. Short inputs take two overlapping loads.
inline __m128i load_block(const char* in, const char* end) {
  const auto size = static_cast<std::size_t>(end - in);
  if (size >= 16) return _mm_loadu_si128(reinterpret_cast<const __m128i*>(in));
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  if (size > 8) {
    std::memcpy(&low, in, 8);
    std::memcpy(&high, end - 8, 8);
    high >>= 8 * (16 - size);
  } else if (size >= 4) {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    std::memcpy(&first, in, 4);
    std::memcpy(&last, end - 4, 4);
    low = first | std::uint64_t{last} << 8 * (size - 4);
  } else if (size > 0) {
    const auto placed = [in](std::size_t i) { return static_cast<std::uint8_t>(in[i]) << 8 * i; };
    low = static_cast<std::uint64_t>(placed(0) | placed(size / 2) | placed(size - 1));
  }
  return _mm_set_epi64x(static_cast<long long>(high), static_cast<long long>(low));
}

// A bit for each quote, backslash, control character or byte outside ASCII.
inline unsigned special_bytes(__m128i block) {
  // The comparison is signed, so it also finds bytes from 0x80, and the zeros past `end`.
  const __m128i special = _mm_or_si128(_mm_cmpgt_epi8(_mm_set1_epi8(' '), block),
                                       _mm_or_si128(_mm_cmpeq_epi8(block, _mm_set1_epi8('"')),
                                                    _mm_cmpeq_epi8(block, _mm_set1_epi8('\\'))));
  return static_cast<unsigned>(_mm_movemask_epi8(special));
}

// The first such byte, or `end`.
inline const char* find_special(const char* in, const char* end) {
  for (;; in += 16) {
    if (const unsigned mask = special_bytes(load_block(in, end))) {
      return in + std::countr_zero(mask);
    }
  }
}

// Copies up to the first such byte.
inline char* copy_plain(char* out, const char*& in, const char* end) {
  for (;; in += 16, out += 16) {
    const __m128i block = load_block(in, end);
    const unsigned mask = special_bytes(block);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out), block);
    if (mask != 0) {
      const int plain = std::countr_zero(mask);
      in += plain;
      return out + plain;
    }
  }
}

#else

inline const char* find_special(const char* in, const char* end) {
  while (in != end && static_cast<signed char>(*in) >= ' ' && *in != '"' && *in != '\\') ++in;
  return in;
}

inline char* copy_plain(char* out, const char*& in, const char* end) {
  for (const char* stop = find_special(in, end); in != stop;) *out++ = *in++;
  return out;
}

#endif

inline bool is_ascii(char byte) { return static_cast<std::uint8_t>(byte) < 0x80; }

// One ASCII character, escaped if it has to be.
char* write_ascii(char* out, char character);

// Copies characters outside ASCII for as long as they start before `stop`, and writes `\ufffd`
// for each byte that belongs to none.
char* copy_non_ascii(char* out, const char*& in, const char* stop, const char* end);

// Turns the escape at `in` into one to four bytes of UTF-8. Returns null for what RFC 8259 does
// not define, and for half a surrogate pair.
char* unescape(char* out, const char*& in, const char* end);

}  // namespace tailrace::json
