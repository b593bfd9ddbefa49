#include <algorithm>

#include "base/text/json_characters.h"
#include "base/text/json_text.h"

namespace tailrace {
namespace {

// A last character may reach three bytes past its piece, and there are two quotes.
static_assert(json_string_room(1) >= json::max_growth + json::slack_bytes + 3 + 2);

// Escapes the characters that start before `stop`.
inline char* escape(char* out, const char*& in, const char* stop, const char* end) {
  while (in < stop) {
    out = json::copy_plain(out, in, stop);
    if (in == stop) break;
    out = json::is_ascii(*in) ? json::write_ascii(out, *in++)
                              : json::copy_non_ascii(out, in, stop, end);
  }
  return out;
}

}  // namespace

[[gnu::flatten]] char* write_json_characters(char* out, const char* in, const char* end) {
  return escape(out, in, end, end);
}

void append_json_string(Buffer& out, Bytes utf8) {
  if (utf8.size() <= short_string_bytes) [[likely]] {
    out.advance_to(write_json_string(out.room(json_string_room(utf8.size())), utf8));
    return;
  }
  const char* end = utf8.data() + utf8.size();
  out.append('"');
  for (const char* in = utf8.data(); in != end;) {
    const std::size_t piece = std::min(short_string_bytes, static_cast<std::size_t>(end - in));
    out.advance_to(escape(out.room(json_string_room(piece)), in, in + piece, end));
  }
  out.append('"');
}

}  // namespace tailrace
