#include "change/text/address_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/text/digits.h"
#include "base/text/text.h"

namespace tailrace {
namespace {

using Words = std::array<std::uint16_t, 8>;

struct Run {
  std::size_t start = 0;
  std::size_t size = 0;
};

ByteReader exactly(std::size_t size, Bytes stored, std::string_view type) {
  if (stored.size() != size) {
    throw DecodeError{fmt::format("a {} has {} bytes, not {}", type, stored.size(), size)};
  }
  return ByteReader{stored};
}

Run first_longest_zeros(const Words& words) {
  Run longest;
  Run current;
  for (std::size_t i = 0; i < words.size(); ++i) {
    current = words[i] == 0 ? Run{current.start, current.size + 1} : Run{i + 1, 0};
    if (current.size > longest.size) longest = current;
  }
  return longest;
}

char* write_words(char* out, const Words& words, std::size_t start, std::size_t end) {
  for (std::size_t i = start; i < end; ++i) {
    if (i > start) *out++ = ':';
    out = std::to_chars(out, out + 4, words[i], 16).ptr;
  }
  return out;
}

}  // namespace

char* write_uuid(char* out, Bytes stored) {
  ByteReader in = exactly(16, stored, "UUID");
  for (const std::size_t group_bytes : {4, 2, 2, 2}) {
    out = write_hex(out, in.bytes(group_bytes));
    *out++ = '-';
  }
  return write_hex(out, in.rest());
}

char* write_inet4(char* out, Bytes stored) {
  ByteReader in = exactly(4, stored, "INET4");
  out = write_integer(out, in.u8());
  while (!in.empty()) {
    *out++ = '.';
    out = write_integer(out, in.u8());
  }
  return out;
}

// Unlike inet_ntop and RFC 5952, MariaDB shortens even a single zero word to `::`.
char* write_inet6(char* out, Bytes stored) {
  ByteReader in = exactly(16, stored, "INET6");
  Words words{};
  for (std::uint16_t& word : words) word = static_cast<std::uint16_t>(in.uint_be(2));

  const Run zeros = first_longest_zeros(words);
  if (zeros.size == 0) return write_words(out, words, 0, words.size());
  out = std::copy_n("::", 2, write_words(out, words, 0, zeros.start));
  if (zeros.start == 0 && zeros.size == 6) return write_inet4(out, stored.substr(12));
  if (zeros.start == 0 && zeros.size == 5 && words[5] == 0xffff) {
    return write_inet4(std::copy_n("ffff:", 5, out), stored.substr(12));
  }
  return write_words(out, words, zeros.start + zeros.size, words.size());
}

std::string address_text(ColumnType type, Bytes stored) {
  char room[48];
  const auto write_inet = type == ColumnType::inet4 ? write_inet4 : write_inet6;
  return {room, (type == ColumnType::uuid ? write_uuid : write_inet)(room, stored)};
}

}  // namespace tailrace
