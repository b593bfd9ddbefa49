#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/text/json_characters.h"
#include "base/text/json_text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

constexpr Bytes replacement_escape = "\\ufffd";

// One pass that checks the input, and copies it only when it comes to something that is to be
// spelled otherwise, or to the end. Each step returns whether the input is JSON so far.
//
// Room is made once: no input more than triples (`\b` becomes `\u0008`), but for bytes that are
// not UTF-8. Those make more room as they come.
class Respeller {
 public:
  Respeller(Buffer& buffer, Bytes text)
      : buffer_{buffer}, uncopied_{text.data()}, in_{text.data()}, end_{text.data() + text.size()} {
    out_ = buffer_.room(room_for_rest());
  }

  // A loop, and not a recursion, so that all of this can stay in registers.
  bool document() {
    char closers[max_json_depth];
    for (int depth = 0;;) {
      if (const char opener = peek_past_space(); opener == '{' || opener == '[') {
        if (depth == max_json_depth) throw_json_too_deep();
        const char closer = opener == '{' ? '}' : ']';
        closers[depth++] = closer;
        ++in_;
        if (peek_past_space() == closer && !close(closers, depth)) return false;
      } else if (!scalar(opener) || !close(closers, depth)) {
        return false;
      }
      if (depth == 0) break;
      if (closers[depth - 1] == '}' && !member_name()) return false;
    }
    peek_past_space();
    if (in_ != end_) return false;
    catch_up();
    buffer_.advance_to(out_);
    return true;
  }

 private:
  static constexpr std::size_t block_bytes = 32;
  static_assert(block_bytes >= json::slack_bytes);

  static bool is_space(char each) {
    return each == ' ' || each == '\n' || each == '\t' || each == '\r';
  }

  [[nodiscard]] Bytes rest() const { return {in_, end_}; }
  [[nodiscard]] std::size_t room_for_rest() const { return 3 * rest().size() + block_bytes; }
  [[nodiscard]] char peek() const { return in_ == end_ ? '\0' : *in_; }

  void catch_up() {
    const auto size = static_cast<std::size_t>(in_ - uncopied_);
    if (size <= block_bytes && size + rest().size() >= block_bytes) {
      std::memcpy(out_, uncopied_, block_bytes);
    } else {
      std::copy_n(uncopied_, size, out_);
    }
    out_ += size;
    uncopied_ = in_;
  }

  char peek_past_space() {
    if (const char next = peek(); next > ' ') [[likely]] {
      return next;
    }
    catch_up();
    while (is_space(peek())) ++in_;
    uncopied_ = in_;
    return peek();
  }

  bool take(char expected) {
    if (peek() != expected) return false;
    ++in_;
    return true;
  }

  bool word(Bytes expected) {
    if (!rest().starts_with(expected)) return false;
    in_ += expected.size();
    return true;
  }

  void separator() {
    ++in_;
    if (take(' ')) return;
    catch_up();
    *out_++ = ' ';
  }

  // After a value: ends containers, up to a comma or the document's end.
  bool close(const char* closers, int& depth) {
    for (; depth > 0; ++in_) {
      const char next = peek_past_space();
      if (next == ',') {
        separator();
        break;
      }
      if (next != closers[--depth]) return false;
    }
    return true;
  }

  bool member_name() {
    if (peek_past_space() != '"' || !string() || peek_past_space() != ':') return false;
    separator();
    return true;
  }

  bool scalar(char first) {
    switch (first) {
      case '"': return string();
      case 't': return word("true");
      case 'f': return word("false");
      case 'n': return word("null");
      default: return number();
    }
  }

  bool digits() {
    const char* const start = in_;
    while (is_digit(peek())) ++in_;
    return in_ != start;
  }

  bool number() {
    take('-');
    if (!take('0') && !digits()) return false;
    if (take('.') && !digits()) return false;
    if (!take('e') && !take('E')) return true;
    if (!take('+')) take('-');
    return digits();
  }

  // From its opening quote.
  bool string() {
    for (++in_;;) {
      in_ = json::find_special(in_, end_);
      if (take('"')) [[likely]] {
        return true;
      }
      // Our own mark for a bad byte stays, so that respelling twice changes nothing.
      if (word(replacement_escape)) continue;
      catch_up();
      if (!json::is_ascii(peek())) {
        non_ascii();
      } else if (peek() != '\\' || !escape()) {
        return false;
      }
      uncopied_ = in_;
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
    const char* in = in_;
    char* const end = json::unescape(out_, in, end_);
    in_ = in;
    if (end == nullptr) return false;
    out_ = json::is_ascii(*out_) ? json::write_ascii(out_, *out_) : end;
    return true;
  }

  Buffer& buffer_;
  const char* uncopied_;
  const char* in_;
  const char* end_;
  char* out_ = nullptr;
};

}  // namespace

[[gnu::noinline]] void throw_json_too_deep() {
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
