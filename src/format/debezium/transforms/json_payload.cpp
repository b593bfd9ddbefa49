#include <fmt/core.h>

#include <algorithm>
#include <boost/json.hpp>
#include <boost/json/basic_parser_impl.hpp>

#include "base/error.h"
#include "base/text/text.h"
#include "format/debezium/transforms/transform.h"

namespace tailrace::debezium {
namespace {

namespace json = boost::json;

constexpr std::size_t max_payload_depth = 300;
constexpr std::size_t max_tree_bytes = 256 << 20;

// Boost's own parser gets the last digits of some doubles wrong.
struct ExactDocument {
  static constexpr std::size_t max_object_size = json::object::max_size();
  static constexpr std::size_t max_array_size = json::array::max_size();
  static constexpr std::size_t max_key_size = json::string::max_size();
  static constexpr std::size_t max_string_size = json::string::max_size();
  using Text = json::string_view;
  using Code = json::error_code;

  json::value_stack stack;

  // NOLINTBEGIN(readability-named-parameter)
  bool on_document_begin(Code&) { return stack.reset(), true; }
  static bool on_document_end(Code&) { return true; }
  static bool on_object_begin(Code&) { return true; }
  bool on_object_end(std::size_t size, Code&) { return stack.push_object(size), true; }
  static bool on_array_begin(Code&) { return true; }
  bool on_array_end(std::size_t size, Code&) { return stack.push_array(size), true; }
  bool on_key_part(Text part, std::size_t, Code&) { return stack.push_chars(part), true; }
  bool on_key(Text part, std::size_t, Code&) { return stack.push_key(part), true; }
  bool on_string_part(Text part, std::size_t, Code&) { return stack.push_chars(part), true; }
  bool on_string(Text part, std::size_t, Code&) { return stack.push_string(part), true; }
  static bool on_number_part(Text, Code&) { return true; }  // The text comes in one piece.
  bool on_int64(std::int64_t number, Text, Code&) { return stack.push_int64(number), true; }
  bool on_uint64(std::uint64_t number, Text, Code&) { return stack.push_uint64(number), true; }
  bool on_double(double rough, Text text, Code&) {
    // An integer past 64 bits is marked as the unsigned ones are, which Debezium cannot hold
    // either.
    if (text.find_first_of(".eE") == Text::npos) return stack.push_uint64(0), true;
    return stack.push_double(parse_number<double>(text).value_or(rough)), true;
  }
  bool on_bool(bool truth, Code&) { return stack.push_bool(truth), true; }
  bool on_null(Code&) { return stack.push_null(), true; }
  static bool on_comment_part(Text, Code&) { return true; }
  static bool on_comment(Text, Code&) { return true; }
  // NOLINTEND(readability-named-parameter)
};

// The object stays text.
struct Unexpandable {};

Type type_of(const json::value& value) {
  switch (value.kind()) {
    case json::kind::null: return Type::bytes;
    case json::kind::bool_: return Type::boolean;
    case json::kind::int64:
      return std::in_range<int>(value.get_int64()) ? Type::int32 : Type::int64;
    case json::kind::uint64: throw Unexpandable{};
    case json::kind::double_: return Type::float64;
    case json::kind::string: return Type::string;
    case json::kind::array: return Type::array;
    case json::kind::object: break;
  }
  return Type::structure;
}

bool is_same_schema(const Node& a, const Node& b) {
  return a.field == b.field && a.type == b.type && a.is_optional == b.is_optional &&
         std::ranges::equal(a.children, b.children, is_same_schema);
}

[[noreturn]] void refuse_payload(const std::string& why) {
  throw DecodeError{"an outbox's payload cannot be expanded, as it " + why,
                    Fix{"skip the row, or turn table.expand.json.payload off"}};
}

// Each object of an array gets the fields of all, so the tree can grow as the square of the text.
class Expansion {
 public:
  explicit Expansion(bool keeps_nulls) : keeps_nulls_{keeps_nulls} {}

  // Nothing for what Debezium leaves out.
  std::optional<Node> schema_of(const std::string& name, const json::value& value) {
    if (value.is_null() && !keeps_nulls_) return std::nullopt;
    spend(sizeof(Node) + name.size());
    Node node{.type = type_of(value), .is_optional = true};
    if (const json::array* items = value.if_array()) {
      if (items->empty()) return std::nullopt;
      node.children.push_back(schema_of_items(name, *items));
    } else if (const json::object* members = value.if_object()) {
      node.name = name;
      for (const auto& member : *members) {
        const std::string field{member.key()};
        auto child = schema_of(name.empty() ? field : name + "." + field, member.value());
        if (child) node.children.emplace_back(std::move(*child)).field = field;
      }
    }
    return node;
  }

  void fill(Node& node, const json::value& value) {
    if (value.is_null() ? !node.is_optional : type_of(value) != node.type) throw Unexpandable{};
    Value held = value.is_null() ? Value{} : Value::of_int(1);
    if (value.is_bool()) held = Value::of_int(value.get_bool() ? 1 : 0);
    if (value.is_int64()) held = Value::of_int(value.get_int64());
    if (value.is_double()) held = Value::of_double(value.get_double());
    if (value.is_string()) held = Value::of_bytes(value.get_string());
    node.origin.constant = Constant{held};
    if (const json::array* items = value.if_array()) {
      spend(items->size() * bytes_of(node.children.front()));
      node.elements.assign(items->size(), node.children.front());
      for (std::size_t i = 0; i < items->size(); ++i) fill(node.elements[i], (*items)[i]);
    } else if (const json::object* members = value.if_object()) {
      for (Node& child : node.children) {
        if (const json::value* member = members->if_contains(child.field)) fill(child, *member);
      }
    }
  }

 private:
  static std::size_t bytes_of(const Node& schema) {
    std::size_t bytes = sizeof(Node) + schema.field.size() + schema.name.size();
    for (const Node& child : schema.children) bytes += bytes_of(child);
    return bytes;
  }

  void spend(std::size_t bytes) {
    spent_bytes_ += bytes;
    if (spent_bytes_ > max_tree_bytes)
      refuse_payload(fmt::format("would take over {} MiB", max_tree_bytes >> 20));
  }

  Node schema_of_items(const std::string& name, const json::array& items) {
    const auto* sample = std::ranges::find_if_not(items, &json::value::is_null);
    if (sample == items.end()) sample = items.begin();
    std::optional<Node> merged = schema_of(sample->is_object() ? name : "", *sample);
    if (!merged) throw Unexpandable{};
    for (const json::value& item : items) {
      if (item.is_null() || &item == sample) continue;
      if (type_of(item) != merged->type) throw Unexpandable{};
      if (!item.is_object()) continue;
      const Node other = schema_of(name, item).value();
      if (!is_same_schema(*merged, other)) merge_schema(*merged, other);
    }
    return std::move(*merged);
  }

  // A type wins over the bytes that stand for a null.
  void merge_schema(Node& merged, const Node& other) {
    merged.is_optional = false;
    for (const Node& field : other.children) {
      spend(merged.children.size());  // For the time of the search.
      const auto known = std::ranges::find(merged.children, field.field, &Node::field);
      if (known == merged.children.end()) {
        merged.children.push_back(field);
      } else if (known->type == Type::bytes) {
        *known = field;
      }
    }
  }

  bool keeps_nulls_;
  std::size_t spent_bytes_ = 0;
};

}  // namespace

std::optional<Node> expand_payload(Bytes text, const Payload& payload) try {
  if (!text.starts_with('{')) return std::nullopt;
  json::basic_parser<ExactDocument> parser{json::parse_options{.max_depth = max_payload_depth}};
  json::error_code error;
  parser.write_some(false, text.data(), text.size(), error);
  if (error == json::error::too_deep)
    refuse_payload(fmt::format("has over {} levels", max_payload_depth));
  if (error) return std::nullopt;
  const json::value document = parser.handler().stack.release();
  Expansion expansion{payload.keeps_nulls};
  std::optional<Node> tree = expansion.schema_of(payload.node.field, document);
  expansion.fill(tree.value(), document);
  return tree;
} catch (const Unexpandable&) {
  return std::nullopt;
}

}  // namespace tailrace::debezium
