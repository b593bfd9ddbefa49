#include "base/settings/properties.h"

#include <fmt/core.h>

#include "base/text/json_characters.h"
#include "base/text/json_text.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

bool is_continued(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

// Takes text from the front of `line`, up to an unescaped character of `enders`.
std::string take_unescaped(std::string_view& line, std::string_view enders) {
  std::string text;
  const char* in = line.data();
  const char* end = in + line.size();
  while (in != end && enders.find(*in) == std::string_view::npos) {
    char room[json::slack_bytes];
    const char* escape = in;
    if (*in != '\\' || in + 1 == end) {
      text += *in++;
    } else if (char* filled = in[1] == 'b' ? nullptr : json::unescape(room, escape, end)) {
      text.append(room, filled);
      in = escape;
    } else {
      text += in[1];
      in += 2;
    }
  }
  line = {in, end};
  return text;
}

}  // namespace

Properties read_properties(const std::string& path) {
  const std::string file = std::string{trim_typed(read_typed_file(path))} + "\n";
  Properties properties;
  std::string joined;
  for (const std::string_view piece : split(file, '\n')) {
    const std::string_view part = trim(piece);
    if (joined.empty() && (part.empty() || part[0] == '#' || part[0] == '!')) continue;
    joined += part;
    if (is_continued(part)) {
      joined.pop_back();
      continue;
    }
    std::string_view line = joined;
    const std::string name = take_unescaped(line, "=: \t");
    line = trim(line);
    if (line.starts_with('=') || line.starts_with(':')) line = trim(line.substr(1));
    properties[name] = take_unescaped(line, "");
    joined.clear();
  }
  return properties;
}

std::string property_line(std::string_view name, std::string_view value) {
  std::string line = std::string{name} + "=";
  // Java reads these files as Latin-1.
  for (const bool is_decoded = is_utf8(value); !value.empty();) {
    std::uint32_t code = static_cast<std::uint8_t>(value.front());
    if (is_decoded) {
      code = take_code_point(value);
    } else {
      value.remove_prefix(1);
    }
    if (code > 0xffff) {
      line += fmt::format("\\u{:04x}\\u{:04x}", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
    } else if (code == '\n' || code == '\\') {
      line += code == '\n' ? "\\n" : "\\\\";
    } else if (code < ' ' || code > '~') {
      line += fmt::format("\\u{:04x}", code);
    } else {
      line += static_cast<char>(code);
    }
  }
  return line + "\n";
}

}  // namespace tailrace
