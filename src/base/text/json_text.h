#pragma once

#include <cstddef>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/text/json_characters.h"
#include "base/text/utf8.h"

// The one spelling of JSON in messages: a single line, `": "` and `", "` the only white space,
// and in strings only `\"`, `\\`, `\n`, `\r`, `\t`, `\u00xx` (lower case, for other bytes under
// 0x20) and `\ufffd` (for each byte that is not UTF-8) as escapes.
namespace tailrace {

// Nesting past this is refused. MySQL itself allows 100, and MariaDB 32.
inline constexpr int max_json_depth = 256;
[[noreturn]] void throw_json_too_deep();

// Appends `utf8` as a string, with its quotes.
void append_json_string(Buffer& out, Bytes utf8);

// The same into room that the caller has made; returns the end. The room is for the worst case,
// so this is for strings of up to `short_string_bytes`.
inline constexpr std::size_t short_string_bytes = 4096;
[[nodiscard]] constexpr std::size_t json_string_room(std::size_t size) { return 6 * size + 32; }
char* write_json_characters(char* out, const char* in, const char* end);
[[gnu::always_inline]] inline char* write_json_string(char* out, Bytes utf8) {
  const char* in = utf8.data();
  const char* end = in + utf8.size();
  *out = '"';
  out = json::copy_plain(out + 1, in, end);
  if (in != end) out = write_json_characters(out, in, end);
  *out = '"';
  return out + 1;
}

// Appends the document `utf8` in our spelling. Members keep their order and numbers their digits.
// Returns false, with `out` as it was, if that is not JSON by RFC 8259 or escapes half a surrogate
// pair. Throws DecodeError past the depth limit.
[[nodiscard]] bool append_respelled_json(Buffer& out, Bytes utf8);

}  // namespace tailrace
