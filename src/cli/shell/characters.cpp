#include "cli/shell/characters.h"

#include <fmt/core.h>

#include <clocale>
#include <cwchar>
#include <optional>

namespace tailrace::shell {
namespace {

// Calls `visit` with each character's bytes and its code, which a stray byte lacks.
void for_each_character(std::string_view text, auto visit) {
  while (!text.empty()) {
    wchar_t code = static_cast<unsigned char>(text.front());
    std::mbstate_t state{};
    const std::size_t size =
        code < 0x80 ? 1 : std::mbrtowc(&code, text.data(), text.size(), &state);
    const bool is_whole = size <= text.size();
    const std::string_view bytes = text.substr(0, is_whole ? size : 1);
    visit(bytes, is_whole ? std::optional{code} : std::nullopt);
    text.remove_prefix(bytes.size());
  }
}

// C1 controls, line separators, and what changes the direction of the text that follows.
bool is_wide_control(wchar_t code) {
  return (code >= 0x80 && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

void use_utf8() { std::setlocale(LC_CTYPE, "C.UTF-8"); }

bool is_utf8(std::string_view text) {
  bool is_valid = true;
  for_each_character(text, [&](std::string_view /*bytes*/, std::optional<wchar_t> code) {
    is_valid = is_valid && code;
  });
  return is_valid;
}

std::string escaped(std::string_view text, bool reversible) {
  std::string shown;
  for_each_character(text, [&](std::string_view bytes, std::optional<wchar_t> code) {
    const std::string_view named = reversible ? "\t\n\r\\" : "\t\n\r";
    if (const std::size_t index = named.find(bytes.front()); index != std::string_view::npos) {
      shown += {'\\', "tnr\\"[index]};
    } else if (!code || *code < 0x20 || *code == 0x7f) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
    } else if (is_wide_control(*code)) {
      shown += fmt::format("\\u{:04x}", static_cast<int>(*code));
    } else {
      shown += bytes;
    }
  });
  return shown;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for_each_character(text, [&](std::string_view /*bytes*/, std::optional<wchar_t> code) {
    const int columns = code ? wcwidth(*code) : -1;
    width += columns < 0 ? 1 : columns;
  });
  return width;
}

}  // namespace tailrace::shell
