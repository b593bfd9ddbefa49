#include "base/text/typed_text.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/io/file.h"
#include "base/text/text.h"

namespace tailrace {

bool all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(
      text, [&](char c) { return is_alphanumeric(c) || punctuation.find(c) != punctuation.npos; });
}

std::string_view trim_typed(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\uFEFF";
  text = trim(text);
  while (text.starts_with(byte_order_mark)) text = trim(text.substr(byte_order_mark.size()));
  return text;
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && (text.front() == '"' || text.front() == '\'') &&
                      text.back() == text.front();
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::string read_typed_file(const std::string& path) {
  constexpr std::size_t max_file_bytes = 16 << 20;
  const File file{path, O_RDONLY};
  if (file.size() > max_file_bytes) {
    throw Error{path + " is over 16 MiB", Fix{"check that it is the settings file that you meant"}};
  }
  std::string text(file.size(), '\0');
  text.resize(file.read_at(0, text.data(), text.size()));
  if (text.find('\0') != std::string::npos) {
    throw Error{path + " holds NUL bytes, as UTF-16 text does", Fix{"save it as UTF-8"}};
  }
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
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

bool is_name_character_at(std::string_view text) {
  if (text.empty()) return false;
  const char c = text.front();
  if (static_cast<unsigned char>(c) >= 0x80) return !lookalike_at(text);
  return is_alphanumeric(c) || c == '_' || c == '$' || c == '-';
}

bool has_secret_parameter(std::string_view text) {
  const std::string lower =
      lower_case(text.substr(std::min(text.find_first_of("?&;"), text.size())));
  return std::ranges::any_of(
      std::array{"password=", "passwd=", "pwd=", "secret=", "access_key=", "accesskey=", "token=",
                 "client_key=", "account_key="},
      [&](const char* name) { return lower.find(name) != std::string::npos; });
}

bool may_hold_secret(std::string_view text) {
  const std::string lower = lower_case(text);
  const auto has = [&](const char* part) { return lower.find(part) != std::string::npos; };
  if (std::ranges::any_of(
          std::array{":/", ":\\", ";//", "%3a%2f", "http:", "https:", "http//", "https//"}, has) ||
      has_secret_parameter(text)) {
    return true;
  }
  const std::size_t at = text.rfind('@');
  if (at == std::string_view::npos || text.starts_with('.') ||
      (text.starts_with('/') && !text.starts_with("//"))) {
    return false;
  }
  return text.find_first_of(":;") < at;
}

std::string quoted_excerpt(std::string_view text) {
  if (may_hold_secret(text)) return "(text that may hold a secret)";
  std::size_t size = 80;
  if (text.size() <= size) return "'" + std::string{text} + "'";
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;  // Not inside a UTF-8 character.
  return "'" + std::string{text.substr(0, size)} + "...'";
}

}  // namespace tailrace
