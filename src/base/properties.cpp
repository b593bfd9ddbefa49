#include "base/properties.h"

#include "base/json_characters.h"
#include "base/text.h"
#include "base/typed_text.h"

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
  const std::string file = read_typed_file(path) + "\n";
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
  for (const char c : value) {
    line += c == '\\' ? "\\\\" : c == '\n' ? "\\n" : c == '\r' ? "\\r" : std::string{c};
  }
  return line + "\n";
}

}  // namespace tailrace
