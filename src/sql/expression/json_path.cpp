#include "sql/expression/json_path.h"

#include <algorithm>
#include <utility>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::sql {
namespace {

bool is_between_tokens(char c) {
  return c == ',' || c == ':' || c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

int depth_change(Bytes token) {
  const char c = token.empty() ? ' ' : token.front();
  return c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
}

// A string, a bracket, or another scalar. Skips what stands between them.
Bytes take_json_token(Bytes& rest) {
  while (!rest.empty() && is_between_tokens(rest.front())) rest.remove_prefix(1);
  std::size_t end = 1;
  if (!rest.empty() && rest.front() == '"') {
    while (end < rest.size() && rest[end] != '"') end += rest[end] == '\\' ? 2 : 1;
    ++end;
  } else if (depth_change(rest) == 0) {
    while (end < rest.size() && !is_between_tokens(rest[end]) && rest[end] != ']' &&
           rest[end] != '}')
      ++end;
  }
  const Bytes token = rest.substr(0, end);
  rest.remove_prefix(token.size());
  return token;
}

// Empty at the end of a container.
Bytes take_json_value(Bytes& rest) {
  const Bytes first = take_json_token(rest);
  int depth = depth_change(first);
  if (depth < 0) return {};
  while (depth > 0 && !rest.empty()) depth += depth_change(take_json_token(rest));
  return {first.data(), rest.data()};
}

}  // namespace

std::optional<JsonPath> JsonPath::parse(Bytes text) {
  if (!text.starts_with('$') || text.find('\\') != Bytes::npos) return std::nullopt;
  JsonPath path;
  for (text.remove_prefix(1); !text.empty();) {
    std::size_t end = std::min(text.find_first_of(".[", 1), text.size());
    const Bytes inside = text.substr(1, end - 1);
    if (text.starts_with(".\"")) {
      end = text.find('"', 2) + 1;
      if (end <= 3 || text.substr(0, end).find('*') != Bytes::npos) return std::nullopt;
      path.steps_.push_back({std::string{text.substr(1, end - 1)}});
    } else if (text.starts_with('.') && !inside.empty() && is_made_of(inside, "_$") &&
               !is_digit(inside.front())) {
      path.steps_.push_back({'"' + std::string{inside} + '"'});
    } else if (text.starts_with('[') && inside.ends_with(']')) {
      const auto index = parse_number<std::uint16_t>(inside.substr(0, inside.size() - 1));
      if (!index) return std::nullopt;
      path.steps_.push_back({std::nullopt, *index});
    } else {
      return std::nullopt;
    }
    text.remove_prefix(end);
  }
  return path;
}

JsonPath::Found JsonPath::find(Bytes document) const {
  Found found{steps_.empty() ? trim(document) : document};
  const bool has_escapes = document.find('\\') != Bytes::npos;
  for (const auto& [name, index] : steps_) {
    Bytes rest = std::exchange(found.value, {});
    if (rest.empty()) break;
    if (take_json_token(rest) != (name ? "{" : "[")) return {{}, found.is_doubtful || !name};
    for (std::size_t i = 0; !name && i <= index; ++i) {
      if ((found.value = take_json_value(rest)).empty()) break;
    }
    for (Bytes member; name && !(member = take_json_value(rest)).empty();) {
      const Bytes value = take_json_value(rest);
      const bool is_sought = member == *name;
      found.is_doubtful |=
          is_sought ? !found.value.empty() : has_escapes && member.find('\\') != Bytes::npos;
      if (is_sought) found.value = value;
    }
  }
  return found;
}

SpacedJson spaced_json(Bytes value) {
  SpacedJson spaced;
  int depth = 0;
  for (Bytes token; !value.empty();) {
    const Bytes before = value;
    token = take_json_token(value);
    for (const char between : before.substr(0, token.data() - before.data())) {
      if (between == ',' || between == ':') spaced.text += {between, ' '};
    }
    spaced.text += token;
    spaced.depth = std::max(spaced.depth, depth += depth_change(token));
  }
  return spaced;
}

}  // namespace tailrace::sql
