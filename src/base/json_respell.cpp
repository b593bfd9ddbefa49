#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/json_characters.h"
#include "base/json_text.h"
#include "base/typed_text.h"

namespace tailrace {
namespace {

constexpr Bytes replacement_escape = "\\ufffd";

// One pass that checks and copies. Each step returns whether the input is JSON so far.
//
// Room is made once: no input more than triples (`\b` becomes `\u0008`), but for bytes that are
// not UTF-8. Those make more room as they come.
class Respeller {
 public:
  Respeller(Buffer& buffer, Bytes text)
      : buffer_{buffer}, in_{text.data()}, end_{text.data() + text.size()} {
    out_ = buffer_.room(room_for_rest());
  }

  // A loop, and not a recursion, so that all of this can stay in registers.
  bool document() {
    char closers[max_json_depth];
    for (int depth = 0;;) {
      skip_space();
      if (const char opener = peek(); opener == '{' || opener == '[') {
        if (depth == max_json_depth) throw_json_too_deep();
        closers[depth++] = opener == '{' ? '}' : ']';
        copy(opener);
        skip_space();
        if (peek() == closers[depth - 1] && !close(closers, depth)) return false;
      } else if (!scalar() || !close(closers, depth)) {
        return false;
      }
      if (depth == 0) break;
      if (closers[depth - 1] == '}' && !member_name()) return false;
    }
    skip_space();
    if (in_ != end_) return false;
    buffer_.advance_to(out_);
    return true;
  }

 private:
  [[nodiscard]] Bytes rest() const { return {in_, end_}; }
  [[nodiscard]] std::size_t room_for_rest() const { return 3 * rest().size() + json::slack_bytes; }
  [[nodiscard]] char peek() const { return in_ == end_ ? '\0' : *in_; }

  void skip_space() {
    while (in_ != end_ && *in_ <= ' ' &&
           (*in_ == ' ' || *in_ == '\n' || *in_ == '\t' || *in_ == '\r')) {
      ++in_;
    }
  }

  bool copy(char expected) {
    if (peek() != expected) return false;
    ++in_;
    *out_++ = expected;
    return true;
  }

  bool word(Bytes expected) {
    if (!rest().starts_with(expected)) return false;
    in_ += expected.size();
    out_ = std::copy(expected.begin(), expected.end(), out_);
    return true;
  }

  bool separator(char expected) {
    skip_space();
    if (!copy(expected)) return false;
    *out_++ = ' ';
    return true;
  }

  // After a value: ends containers, up to a comma or the document's end.
  bool close(const char* closers, int& depth) {
    while (depth > 0 && !separator(',')) {
      if (!copy(closers[--depth])) return false;
    }
    return true;
  }

  bool member_name() {
    skip_space();
    return string() && separator(':');
  }

  bool scalar() {
    switch (peek()) {
      case '"': return string();
      case 't': return word("true");
      case 'f': return word("false");
      case 'n': return word("null");
      default: return number();
    }
  }

  bool digits() {
    const char* in = in_;
    char* out = out_;
    while (in != end_ && is_digit(*in)) *out++ = *in++;
    out_ = out;
    return std::exchange(in_, in) != in;
  }

  bool number() {
    copy('-');
    if (!copy('0') && !digits()) return false;
    if (copy('.') && !digits()) return false;
    if (!copy('e') && !copy('E')) return true;
    if (!copy('+')) copy('-');
    return digits();
  }

  bool string() {
    if (!copy('"')) return false;
    for (;;) {
      const char* in = in_;
      out_ = json::copy_plain(out_, in, end_);
      in_ = in;
      if (copy('"')) return true;
      if (!json::is_ascii(peek())) {
        non_ascii();
      } else if (peek() != '\\' || !escape()) {
        return false;
      }
    }
  }

  void non_ascii() {
    const std::size_t piece = std::min(short_string_bytes, rest().size());
    buffer_.advance_to(out_);
    out_ = buffer_.room(json_string_room(piece) + room_for_rest());
    const char* in = in_;
    out_ = json::copy_non_ascii(out_, in, in + piece, end_);
    in_ = in;
  }

  bool escape() {
    // Our own mark for a bad byte stays, so that respelling twice changes nothing.
    if (word(replacement_escape)) return true;
    const char* in = in_;
    char* const end = json::unescape(out_, in, end_);
    in_ = in;
    if (end == nullptr) return false;
    out_ = json::is_ascii(*out_) ? json::write_ascii(out_, *out_) : end;
    return true;
  }

  Buffer& buffer_;
  const char* in_;
  const char* end_;
  char* out_ = nullptr;
};

}  // namespace

void throw_json_too_deep() {
  throw DecodeError{
      fmt::format("a JSON document nests deeper than the limit of {} levels", max_json_depth),
      Fix{"leave the column out with exclude_columns"}};
}

[[gnu::flatten]] bool append_respelled_json(Buffer& out, Bytes utf8) {
  const std::size_t start = out.size();
  if (Respeller{out, utf8}.document()) return true;
  out.truncate(start);
  return false;
}

}  // namespace tailrace
