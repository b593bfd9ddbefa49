#include <fmt/core.h>

#include "base/byte_reader.h"
#include "base/digest.h"
#include "base/text/digits.h"
#include "base/text/text.h"
#include "format/debezium/converter.h"
#include "format/java/java_text.h"

namespace tailrace::debezium {
namespace {

// In the order of Type.
constexpr std::string_view type_words[] = {"boolean", "int16",  "int32", "int64", "float",
                                           "double",  "string", "bytes", "array", "struct"};

void append_floats(Buffer& out, ByteReader floats) {
  std::vector<std::string> numbers;
  while (!floats.empty()) numbers.push_back(java::number_text(floats.f32le()));
  out.append("[" + join(numbers, ",") + "]");
}

void append_json_leaf(Buffer& out, Type type, const Value& value) {
  switch (type) {
    case Type::boolean: return out.append(value.as_int() != 0 ? "true" : "false");
    case Type::int16:
    case Type::int32:
    case Type::int64:
      return out.advance_to(write_integer(out.room(max_integer_bytes), value.as_int()));
    case Type::float32: return out.append(java::number_text(static_cast<float>(value.as_double())));
    case Type::float64: return out.append(java::number_text(value.as_double()));
    case Type::string: return java::append_string(out, value.as_bytes());
    case Type::bytes: return out.append('"' + to_base64(value.as_bytes()) + '"');
    case Type::array: return append_floats(out, ByteReader{value.as_bytes()});
    case Type::structure: break;
  }
}

std::string json_of(Type type, const Constant& constant) {
  if (constant.is_null()) return "null";
  Buffer out;
  append_json_leaf(out, type, constant.value());
  return std::string{out.view()};
}

std::string json_schema_of(const Node& node, bool is_field = false) {
  std::string out = fmt::format(R"({{"type":"{}")", type_words[static_cast<int>(node.type)]);
  std::vector<std::string> parts;
  for (const Node& child : node.children)
    parts.push_back(json_schema_of(child, node.type == Type::structure));
  if (node.type == Type::array) out += R"(,"items":)" + parts.at(0);
  if (node.type == Type::structure) out += R"(,"fields":[)" + join(parts, ",") + "]";
  out += fmt::format(R"(,"optional":{})", node.is_optional);
  if (!node.name.empty()) out += R"(,"name":)" + java::quoted(node.name);
  if (node.version != 0) out += fmt::format(R"(,"version":{})", node.version);
  if (!node.doc.empty()) out += R"(,"doc":)" + java::quoted(node.doc);
  parts.clear();
  for (const auto& [name, value] : node.parameters)
    parts.push_back(java::quoted(name) + ":" + java::quoted(value));
  if (!parts.empty()) out += R"(,"parameters":{)" + join(parts, ",") + "}";
  if (!node.default_value.is_null())
    out += R"(,"default":)" + json_of(node.type, node.default_value);
  if (is_field) out += R"(,"field":)" + java::quoted(node.field);
  return out + "}";
}

// The tree is laid flat, as steps of fixed text that each lead up to one value.
class JsonConverter final : public Converter {
 public:
  JsonConverter(const Node& root, const Config::Converter& settings)
      : replaces_null_{settings.replaces_null} {
    if (settings.has_schemas) add_text(R"({"schema":)" + json_schema_of(root) + R"(,"payload":)");
    plan(root);
    if (settings.has_schemas) add_text("}");
  }

  bool append(Buffer& out, Values& values, std::string_view /*topic*/) override {
    for (std::size_t next = 0; next < steps_.size();) {
      const Step& step = steps_[next++];
      out.append(step.text);
      if (step.node == nullptr) continue;
      const Value value = values.of(*step.node);
      if (value.is_null()) {
        out.append(step.for_null);
        next = step.after_null;
        continue;
      }
      append_json_leaf(out, step.node->type, value);
      if (values.half_pair() != 0) {
        out.truncate(out.size() - 2);
        out.append(fmt::format(R"(\u{:04X}")", unsigned{values.half_pair()}));
      }
    }
    return true;
  }

 private:
  struct Step {
    std::string text;
    const Node* node = nullptr;
    std::string for_null;
    std::size_t after_null = 0;
  };

  void add_text(std::string_view text) { steps_.back().text += text; }

  void plan(const Node& node) {
    const bool is_constant = node.origin.kind == Origin::Kind::constant;
    const bool is_struct = node.type == Type::structure;
    if (is_constant && (node.origin.constant.is_null() || node.type < Type::array))
      return add_text(json_of(node.type, node.origin.constant));
    if (is_constant) return plan_members(node);
    const std::size_t own = steps_.size() - 1;
    steps_.emplace_back();
    if (is_struct) {
      plan_members(node);
      steps_.emplace_back();
    }
    steps_[own].node = &node;
    steps_[own].for_null = replaces_null_ ? json_of(node.type, node.default_value) : "null";
    steps_[own].after_null = steps_.size() - 1;
  }

  void plan_members(const Node& node) {
    const bool is_struct = node.type == Type::structure;
    add_text(is_struct ? "{" : "[");
    std::string_view separator;
    for (const Node& member : is_struct ? node.children : node.elements) {
      add_text(std::exchange(separator, ","));
      if (is_struct) add_text(java::quoted(member.field) + ":");
      plan(member);
    }
    add_text(is_struct ? "}" : "]");
  }

  bool replaces_null_;
  std::vector<Step> steps_{1};
};

}  // namespace

std::unique_ptr<Converter> make_json_converter(const Node& root,
                                               const Config::Converter& settings) {
  return std::make_unique<JsonConverter>(root, settings);
}

}  // namespace tailrace::debezium
