#include "connectors/mysql/binlog/values/binary_json.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/byte_reader.h"
#include "base/error.h"
#include "base/text/json_characters.h"
#include "base/text/json_text.h"
#include "base/text/text.h"
#include "connectors/mysql/binlog/values/json_value.h"

namespace tailrace::mysql::binlog {
namespace {

enum class Operation : std::uint8_t { replace = 0, insert = 1, remove = 2 };

[[noreturn]] void throw_diff_mismatch() {
  throw DecodeError{"a partial JSON update does not fit the document that it changes",
                    Fix{"set binlog_row_value_options = '' on the server and in its sessions"}};
}

// `[3]`, or `[last-3]`.
struct JsonCell {
  std::size_t distance = 0;
  bool from_end = false;
};

// A member's key, unescaped, or a cell of an array.
using JsonPathLeg = std::variant<std::string, JsonCell>;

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

std::string take_key(Bytes& text) {
  if (consume(text, "\"")) return quoted_key(text);
  const Bytes identifier = take_until(text, ".[");
  if (identifier.empty()) throw_bad_path();
  return std::string{identifier};
}

JsonCell take_cell(Bytes& text) {
  if (consume(text, "last]")) return {.distance = 0, .from_end = true};
  const bool from_end = consume(text, "last-");
  const auto distance = parse_number<std::size_t>(take_until(text, "]"));
  if (!distance || !consume(text, "]")) throw_bad_path();
  return {.distance = *distance, .from_end = from_end};
}

// The path of a partial update, such as `$.a."b c"[last]`. Json_path::to_string (json_path.cc)
// writes it, so it has no spaces, wildcards or ranges:
//
//   path = "$" leg*
//   leg  = "." identifier | "." JSON string | "[" N "]" | "[last]" | "[last-" N "]"
std::vector<JsonPathLeg> parse_json_path(Bytes text) {
  if (!consume(text, "$")) throw_bad_path();
  std::vector<JsonPathLeg> legs;
  while (!text.empty()) {
    if (consume(text, ".")) {
      legs.emplace_back(take_key(text));
    } else if (consume(text, "[")) {
      legs.emplace_back(take_cell(text));
    } else {
      throw_bad_path();
    }
  }
  return legs;
}

struct ShorterKeyFirst {
  bool operator()(const std::string& a, const std::string& b) const {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  }
};

// A document under change. Only the containers that a path leads through are taken apart; the
// rest stays in its binary form until it is printed.
class PatchedDocument {
 public:
  PatchedDocument(Bytes document, JsonBudget budget)
      : budget_{budget}, root_{add(JsonValue::of_document(document))} {}

  void replace(std::span<const JsonPathLeg> path, JsonValue value) { find(path) = add(value); }

  void insert(std::span<const JsonPathLeg> path, JsonValue value) {
    Parts& parent = parent_of(path);
    if (const auto* key = std::get_if<std::string>(&path.back())) {
      if (!parent.members.emplace(*key, add(value)).second) throw_diff_mismatch();
      return;
    }
    // Past either end means at that end.
    const auto [distance, from_end] = std::get<JsonCell>(path.back());
    const std::size_t size = parent.cells.size();
    const std::size_t index =
        from_end ? (distance < size ? size - 1 - distance : 0) : std::min(distance, size);
    parent.cells.insert(parent.cells.begin() + static_cast<std::ptrdiff_t>(index), add(value));
  }

  void remove(std::span<const JsonPathLeg> path) {
    Parts& parent = parent_of(path);
    if (const auto* key = std::get_if<std::string>(&path.back())) {
      if (parent.members.erase(*key) == 0) throw_diff_mismatch();
    } else {
      parent.cells.erase(cell(parent, std::get<JsonCell>(path.back())));
    }
  }

  void append_to(Buffer& out) { append(out, *root_, 0); }

 private:
  struct Parts;
  struct Node {
    JsonValue value;
    Parts* parts = nullptr;
  };
  struct Parts {
    std::map<std::string, Node*, ShorterKeyFirst> members;
    std::vector<Node*> cells;
  };

  Node* add(JsonValue value) { return &nodes_.emplace_back(Node{value}); }

  // The parts of `node`, which must be the kind of container that `leg` steps into.
  Parts& open(Node& node, const JsonPathLeg& leg) {
    const bool object = std::holds_alternative<std::string>(leg);
    if (!node.value.is_container() || node.value.is_object() != object) throw_diff_mismatch();
    if (node.parts != nullptr) return *node.parts;
    node.parts = &parts_.emplace_back();
    const JsonContainer container{node.value, budget_};
    for (std::size_t i = 0; i < container.size(); ++i) {
      Node* child = add(container.value(i));
      if (object) {
        node.parts->members.emplace_hint(node.parts->members.end(), container.key(i), child);
      } else {
        node.parts->cells.push_back(child);
      }
    }
    return *node.parts;
  }

  static std::vector<Node*>::iterator cell(Parts& array, JsonCell leg) {
    if (leg.distance >= array.cells.size()) throw_diff_mismatch();
    const auto distance = static_cast<std::ptrdiff_t>(leg.distance);
    return leg.from_end ? array.cells.end() - 1 - distance : array.cells.begin() + distance;
  }

  Node*& find(std::span<const JsonPathLeg> path) {
    Node** slot = &root_;
    for (const JsonPathLeg& leg : path) {
      Parts& parts = open(**slot, leg);
      if (const auto* key = std::get_if<std::string>(&leg)) {
        const auto member = parts.members.find(*key);
        if (member == parts.members.end()) throw_diff_mismatch();
        slot = &member->second;
      } else {
        slot = &*cell(parts, std::get<JsonCell>(leg));
      }
    }
    return *slot;
  }

  Parts& parent_of(std::span<const JsonPathLeg> path) {
    if (path.empty()) throw_diff_mismatch();
    return open(*find(path.first(path.size() - 1)), path.back());
  }

  void append(Buffer& out, const Node& node, int depth) {
    if (node.parts == nullptr) return append_json_value(out, node.value, budget_, depth);
    if (depth >= max_json_depth) throw_json_too_deep();
    Bytes separator;
    out.append(node.value.is_object() ? '{' : '[');
    for (const auto& [key, child] : node.parts->members) {
      out.append(std::exchange(separator, ", "));
      append_json_string(out, key);
      out.append(": ");
      append(out, *child, depth + 1);
    }
    for (const Node* child : node.parts->cells) {
      out.append(std::exchange(separator, ", "));
      append(out, *child, depth + 1);
    }
    out.append(node.value.is_object() ? '}' : ']');
  }

  JsonBudget budget_;
  // Owned flat, so that freeing a deep tree does not recurse.
  std::deque<Node> nodes_;
  std::deque<Parts> parts_;
  Node* root_;
};

}  // namespace

void append_binary_json(Buffer& out, Bytes document, bool has_marks) {
  JsonBudget budget{document.size(), has_marks};
  append_json_value(out, JsonValue::of_document(document), budget, 0);
}

// Each diff (Json_diff::write_binary in MySQL's json_diff.cc):
//
//   1       operation
//   packed  length of the path, then the path
//   packed  unless removing: length of the value, then a binary document
void append_patched_json(Buffer& out, Bytes before, Bytes diffs, bool has_marks) {
  if (diffs.empty()) return append_binary_json(out, before, has_marks);
  PatchedDocument document{before, {before.size() + diffs.size(), has_marks}};
  for (ByteReader in{diffs}; !in.empty();) {
    const std::uint8_t operation = in.u8();
    const std::vector<JsonPathLeg> path = parse_json_path(in.packed_bytes());
    switch (static_cast<Operation>(operation)) {
      case Operation::replace:
        document.replace(path, JsonValue::of_document(in.packed_bytes()));
        break;
      case Operation::insert:
        document.insert(path, JsonValue::of_document(in.packed_bytes()));
        break;
      case Operation::remove: document.remove(path); break;
      default:
        throw DecodeError{
            fmt::format("a partial JSON update has an unknown operation: {}", operation)};
    }
  }
  document.append_to(out);
}

}  // namespace tailrace::mysql::binlog
