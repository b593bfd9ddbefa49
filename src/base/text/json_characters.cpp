#include "base/text/json_characters.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "base/text/json_text.h"
#include "base/text/text.h"

namespace tailrace::json {
namespace {

char* write_escape(char* out, char letter) {
  out[0] = '\\';
  out[1] = letter;
  return out + 2;
}

// The size of the character at `in`, or 0 if it is cut short, overlong, a surrogate or past
// U+10FFFF (table 3-7 of the Unicode standard).
std::size_t character_bytes(const char* in, const char* end) {
  const auto within = [&](std::ptrdiff_t i, unsigned low = 0x80, unsigned high = 0xbf) {
    return i < end - in && static_cast<std::uint8_t>(in[i]) - low <= high - low;
  };
  const auto lead = static_cast<std::uint8_t>(*in);
  if (lead < 0xe0) return lead >= 0xc2 && within(1) ? 2 : 0;
  if (lead < 0xf0) {
    return within(1, lead == 0xe0 ? 0xa0 : 0x80, lead == 0xed ? 0x9f : 0xbf) && within(2) ? 3 : 0;
  }
  const bool starts_well =
      lead <= 0xf4 && within(1, lead == 0xf0 ? 0x90 : 0x80, lead == 0xf4 ? 0x8f : 0xbf);
  return starts_well && within(2) && within(3) ? 4 : 0;
}

// `\uXXXX`
std::optional<std::uint16_t> read_code_unit(const char*& in, const char* end) {
  if (end - in < 6 || in[0] != '\\' || in[1] != 'u') return std::nullopt;
  in += 6;
  return parse_number<std::uint16_t>({in - 4, 4}, 16);
}

std::optional<char32_t> read_code_point(const char*& in, const char* end) {
  const auto first = read_code_unit(in, end);
  if (!first || (*first & 0xf800) != 0xd800) return first;
  const auto second = read_code_unit(in, end);
  if (*first >= 0xdc00 || !second || (*second & 0xfc00) != 0xdc00) return std::nullopt;
  return 0x10000 + ((*first & 0x3ff) << 10 | (*second & 0x3ff));
}

}  // namespace

char* write_ascii(char* out, char character) {
  switch (character) {
    case '"':
    case '\\': return write_escape(out, character);
    case '\n': return write_escape(out, 'n');
    case '\r': return write_escape(out, 'r');
    case '\t': return write_escape(out, 't');
    default:
      if (character < ' ') return write_hex(std::copy_n("\\u00", 4, out), {&character, 1});
      *out = character;
      return out + 1;
  }
}

char* copy_non_ascii(char* out, const char*& in, const char* stop, const char* end) {
  const char* at = in;
  while (at < stop && !is_ascii(*at)) {
    const std::size_t size = character_bytes(at, end);
    if (size == 0) [[unlikely]] {
      out = std::copy_n("\\ufffd", 6, out);
      ++at;
      continue;
    }
    // The first two bytes and the last two cover every size.
    std::memcpy(out, at, 2);
    std::memcpy(out + size - 2, at + size - 2, 2);
    out += size;
    at += size;
  }
  in = at;
  return out;
}

[[gnu::noinline]] char* unescape(char* out, const char*& in, const char* end) {
  constexpr std::string_view letters = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  if (end - in < 2) return nullptr;
  if (in[1] == 'u') {
    const auto code = read_code_point(in, end);
    return code ? write_utf8(out, *code) : nullptr;
  }
  const std::size_t index = letters.find(in[1]);
  if (index == std::string_view::npos) return nullptr;
  in += 2;
  *out = meanings[index];
  return out + 1;
}

}  // namespace tailrace::json

bool tailrace::is_utf8(Bytes bytes) {
  const char* end = bytes.data() + bytes.size();
  for (const char* at = bytes.data(); at != end;) {
    const std::size_t size = json::is_ascii(*at) ? 1 : json::character_bytes(at, end);
    if (size == 0) return false;
    at += size;
  }
  return true;
}
