#include "base/typed_text.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace tailrace {

bool all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

std::string_view trim_typed(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\uFEFF";
  text = trim(text);
  while (text.starts_with(byte_order_mark)) text = trim(text.substr(byte_order_mark.size()));
  return text;
}

Cut cut(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::optional<std::string_view> lookalike_at(std::string_view text) {
  static constexpr std::pair<std::string_view, std::string_view> lookalikes[] = {
      {"\u2018", "a curly quote"},      {"\u2019", "a curly quote"},
      {"\u201C", "a curly quote"},      {"\u201D", "a curly quote"},
      {"\u2013", "a typographic dash"}, {"\u2014", "a typographic dash"},
      {"\u00A0", "a no-break space"},   {"\u200B", "a zero-width space"},
      {"\uFEFF", "a byte order mark"},
  };
  for (const auto& [character, name] : lookalikes) {
    if (text.starts_with(character)) return name;
  }
  return std::nullopt;
}

std::string quoted_excerpt(std::string_view text) {
  std::size_t size = 80;
  if (text.size() <= size) return "'" + std::string{text} + "'";
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;  // Not inside a UTF-8 character.
  return "'" + std::string{text.substr(0, size)} + "...'";
}

}  // namespace tailrace
