#include "format/debezium/avro/avro_schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "format/java/java_text.h"

namespace tailrace::debezium {
namespace {

// In the order of Type.
constexpr std::string_view avro_words[] = {"boolean", "int",    "int",   "long",  "float",
                                           "double",  "string", "bytes", "array", "record"};

// Jackson escapes the characters past U+FFFF when it writes bytes, and not when it writes a schema.
std::string in_quotes(Bytes utf8) {
  std::string text = "\"";
  while (!utf8.empty()) {
    const Bytes rest = utf8;
    const bool is_pair = take_code_point(utf8) > 0xffff;
    const Bytes character = rest.substr(0, rest.size() - utf8.size());
    const std::string alone = java::quoted(character);
    text += is_pair ? character : Bytes{alone}.substr(1, alone.size() - 2);
  }
  return text + '"';
}

std::string member(std::string_view name, std::string_view json) {
  return fmt::format(R"(,"{}":{})", name, json);
}

std::string_view logical_type_of(const Node& node) {
  constexpr std::string_view connects = "org.apache.kafka.connect.data.";
  if (!node.name.starts_with(connects)) return {};
  const std::string_view kind = std::string_view{node.name}.substr(connects.size());
  if (kind == "Decimal") return "decimal";
  return kind == "Date" ? "date" : kind == "Time" ? "time-millis" : "timestamp-millis";
}

// In a schema, each byte is the character with its number.
std::string bytes_as_text(Bytes bytes) {
  std::string utf8;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) utf8 += static_cast<char>(0xc0 | byte >> 6);
    utf8 += static_cast<char>(byte < 0x80 ? byte : byte & 0xbf);
  }
  return utf8;
}

std::string default_text(const Node& node) {
  const Value value = node.default_value.value();
  if (value.is_null()) return "null";
  switch (node.type) {
    case Type::boolean: return value.as_int() != 0 ? "true" : "false";
    case Type::float32: return java::number_text(static_cast<float>(value.as_double()));
    case Type::float64: return java::number_text(value.as_double());
    case Type::string: return in_quotes(value.as_bytes());
    case Type::bytes: return in_quotes(bytes_as_text(value.as_bytes()));
    default: return std::to_string(value.as_int());
  }
}

std::string metadata_of(const Node& node) {
  std::string text;
  if (!node.doc.empty()) text += member("connect.doc", in_quotes(node.doc));
  if (node.version != 0) text += member("connect.version", std::to_string(node.version));
  std::vector<std::string> parameters;
  parameters.reserve(node.parameters.size());
  for (const auto& [name, value] : node.parameters)
    parameters.push_back(in_quotes(name) + ":" + in_quotes(value));
  if (!parameters.empty()) text += member("connect.parameters", "{" + join(parameters, ",") + "}");
  if (!node.default_value.is_null()) text += member("connect.default", default_text(node));
  if (!node.name.empty()) text += member("connect.name", in_quotes(node.name));
  if (node.type == Type::int16) text += member("connect.type", R"("int16")");
  return text;
}

// Java's Avro takes the letters of any alphabet.
void require_avro_name(std::string_view name) {
  const auto fits = [](char c) { return is_alphanumeric(c) || c == '_' || (c & 0x80) != 0; };
  if (!name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, fits)) return;
  throw DecodeError{fmt::format("Avro takes no name like {}", quoted_excerpt(name)),
                    Fix{"rename that field, or skip the row"}};
}

bool has_same_fields(const Node& a, const Node& b) {
  return std::ranges::equal(a.children, b.children, [](const Node& x, const Node& y) {
    return x.field == y.field && x.type == y.type && x.is_optional == y.is_optional &&
           has_same_fields(x, y);
  });
}

class SchemaWriter {
 public:
  explicit SchemaWriter(bool has_metadata) : has_metadata_{has_metadata} {}

  // `space` is the namespace of the record that the node is in.
  std::string type_of(const Node& node, bool is_union, std::string_view space) {
    std::string bare = bare_type_of(node, space);
    if (!is_union) return bare;
    return has_null_first(node) ? R"(["null",)" + bare + "]" : "[" + bare + R"(,"null"])";
  }

 private:
  std::string bare_type_of(const Node& node, std::string_view space) {
    const std::string_view logical = logical_type_of(node);
    std::string rest;
    if (node.type == Type::structure) {
      const std::string name = full_name_of(node);
      const std::size_t start = name.rfind('.') + 1;
      const std::string own_space = name.substr(0, start == 0 ? 0 : start - 1);
      const auto [known, is_new] = records_.emplace(name, &node);
      if (!has_same_fields(*known->second, node))
        throw DecodeError{"two different records would be named " + quoted_excerpt(name)};
      if (!is_new) return in_quotes(own_space == space ? name.substr(start) : name);
      require_avro_name(name.substr(start));
      rest = member("name", in_quotes(name.substr(start)));
      if (own_space != space) rest += member("namespace", in_quotes(own_space));
      rest += member("fields", fields_of(node, own_space));
    } else if (node.type == Type::array) {
      const Node& item = node.children.at(0);
      rest = member("items", type_of(item, item.is_optional, space));
    } else if (logical == "decimal") {
      rest = member("scale", node.parameters.at(0).second) +
             member("precision", node.parameters.at(1).second);
    }
    if (has_metadata_) rest += metadata_of(node);
    if (!logical.empty()) rest += member("logicalType", in_quotes(logical));
    const std::string word = in_quotes(avro_words[static_cast<int>(node.type)]);
    return rest.empty() ? word : R"({"type":)" + word + rest + "}";
  }

  std::string fields_of(const Node& record, std::string_view space) {
    std::vector<std::string> fields;
    std::set<std::string_view> names;
    for (const Node& child : record.children) {
      require_avro_name(child.field);
      if (!names.insert(child.field).second) {
        throw DecodeError{"two fields would be named " + quoted_excerpt(child.field),
                          Fix{"rename one, or use field.name.adjustment.mode = avro_unicode"}};
      }
      const bool has_default = child.is_optional || !child.default_value.is_null();
      fields.push_back(R"({"name":)" + in_quotes(child.field) +
                       member("type", type_of(child, child.is_optional, space)) +
                       (has_default ? member("default", default_text(child)) : "") + "}");
    }
    return "[" + join(fields, ",") + "]";
  }

  std::string full_name_of(const Node& record) {
    if (!record.name.empty()) return record.name;
    ++unnamed_;
    return "io.confluent.connect.avro.ConnectDefault" +
           (unnamed_ > 1 ? std::to_string(unnamed_) : "");
  }

  bool has_metadata_;
  std::map<std::string, const Node*> records_;
  int unnamed_ = 0;
};

}  // namespace

std::string avro_schema_of(const Node& root, bool is_union, bool has_metadata) {
  return SchemaWriter{has_metadata}.type_of(root, is_union, "");
}

}  // namespace tailrace::debezium
