#include "format/java/java_text.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "base/text/json_text.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::java {
namespace {

constexpr Bytes replacement_character = "\xef\xbf\xbd";

bool starts_pair(char byte) { return static_cast<unsigned char>(byte) >= 0xf0; }

// Takes one of our own escapes off the front of `text`, and gives Java's for it.
std::string take_escape(Bytes& text) {
  const Bytes ours = text.substr(0, text.starts_with("\\u") ? 6 : 2);
  text.remove_prefix(ours.size());
  if (ours.size() < 6) return std::string{ours};
  const unsigned code = parse_number<unsigned>(ours.substr(2), 16).value_or(0);
  if (code == '\b') return "\\b";
  if (code == '\f') return "\\f";
  return code == 0xfffd ? std::string{replacement_character} : fmt::format("\\u{:04X}", code);
}

template <typename Number>
std::string shortest_text(Number number) {
  if (std::isnan(number)) return R"("NaN")";
  if (std::isinf(number)) return number > 0 ? R"("Infinity")" : R"("-Infinity")";
  const bool is_plain =
      number == 0 || (std::abs(number) >= Number{1} / 1000 && std::abs(number) < 1e7F);
  char room[48];
  const char* end =
      std::to_chars(room, std::end(room), number,
                    is_plain ? std::chars_format::fixed : std::chars_format::scientific)
          .ptr;
  auto [digits, exponent] = cut(Bytes{room, end}, 'e');
  const std::string text = std::string{digits} + (digits.find('.') == Bytes::npos ? ".0" : "");
  return exponent ? text + "E" + std::to_string(std::stoi(std::string{*exponent})) : text;
}

}  // namespace

void append_string(Buffer& out, Bytes utf8) {
  const std::size_t start = out.size();
  append_json_string(out, utf8);
  const Bytes written = out.view().substr(start);
  if (written.find("\\u") == Bytes::npos && std::ranges::none_of(written, starts_pair)) return;

  const std::string ours{written};
  out.truncate(start);
  for (Bytes rest = ours; !rest.empty();) {
    if (rest.front() == '\\') {
      out.append(take_escape(rest));
    } else if (starts_pair(rest.front())) {
      for (const unsigned unit : to_utf16(rest.substr(0, 4))) {
        out.append(fmt::format("\\u{:04X}", unit));
      }
      rest.remove_prefix(4);
    } else {
      out.append(rest.front());
      rest.remove_prefix(1);
    }
  }
}

std::string quoted(Bytes utf8) {
  Buffer out;
  append_string(out, utf8);
  return std::string{out.view()};
}

std::string number_text(double number) { return shortest_text(number); }
std::string number_text(float number) { return shortest_text(number); }

std::string compact_json(Bytes document) {
  Buffer spelled;
  if (!append_respelled_json(spelled, document)) return quoted(document);
  std::string compact;
  bool in_string = false;
  for (Bytes rest = spelled.view(); !rest.empty();) {
    if (rest.front() == '\\') {
      compact += take_escape(rest);
      continue;
    }
    in_string ^= rest.front() == '"';
    if (in_string || rest.front() != ' ') compact += rest.front();
    rest.remove_prefix(1);
  }
  return compact;
}

std::string topic_name(Bytes utf8) {
  std::string name;
  for (const char16_t unit : to_utf16(utf8)) {
    const char c = unit < 0x80 ? static_cast<char>(unit) : '_';
    name += is_alphanumeric(c) || c == '.' || c == '-' ? c : '_';
  }
  return name;
}

std::u16string to_utf16(Bytes utf8) {
  std::u16string units;
  while (!utf8.empty()) {
    const std::uint32_t code = take_code_point(utf8);
    if (code > 0xffff) units += static_cast<char16_t>(0xd800 + ((code - 0x10000) >> 10));
    units += static_cast<char16_t>(code > 0xffff ? 0xdc00 + (code & 0x3ff) : code);
  }
  return units;
}

}  // namespace tailrace::java
