#include "connectors/mysql/binlog/values/json_path.h"

#include "base/error.h"
#include "base/text/json_characters.h"
#include "base/text/text.h"

// As Json_path::to_string writes it (json_path.cc), so with no spaces, wildcards or ranges:
//
//   path = "$" leg*
//   leg  = "." identifier | "." JSON string | "[" N "]" | "[last]" | "[last-" N "]"
namespace tailrace::mysql::binlog {
namespace {

// The path is not quoted, since keys are a row's contents.
[[noreturn]] void throw_bad_path() {
  throw DecodeError{"a partial JSON update has a malformed path"};
}

bool consume(Bytes& text, Bytes prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

Bytes take_until(Bytes& text, Bytes stops) {
  const Bytes taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

std::string quoted_key(Bytes& text) {
  std::string key{take_until(text, "\"\\")};
  while (!consume(text, "\"")) {
    char character[4];
    const char* in = text.data();
    const char* end = in + text.size();
    char* character_end = json::unescape(character, in, end);
    if (character_end == nullptr) throw_bad_path();
    text = {in, end};
    key.append(character, character_end).append(take_until(text, "\"\\"));
  }
  return key;
}

std::string key(Bytes& text) {
  if (consume(text, "\"")) return quoted_key(text);
  const Bytes identifier = take_until(text, ".[");
  if (identifier.empty()) throw_bad_path();
  return std::string{identifier};
}

JsonCell cell(Bytes& text) {
  if (consume(text, "last]")) return {.distance = 0, .from_end = true};
  const bool from_end = consume(text, "last-");
  const auto distance = parse_number<std::size_t>(take_until(text, "]"));
  if (!distance || !consume(text, "]")) throw_bad_path();
  return {.distance = *distance, .from_end = from_end};
}

}  // namespace

std::vector<JsonPathLeg> parse_json_path(Bytes text) {
  if (!consume(text, "$")) throw_bad_path();
  std::vector<JsonPathLeg> legs;
  while (!text.empty()) {
    if (consume(text, ".")) {
      legs.emplace_back(key(text));
    } else if (consume(text, "[")) {
      legs.emplace_back(cell(text));
    } else {
      throw_bad_path();
    }
  }
  return legs;
}

}  // namespace tailrace::mysql::binlog
