#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "change/value.h"

// A record's key or value as a tree: Connect's schema, in which each node also says where its value
// comes from. Transforms rewrite the trees once for each table, and converters are planned from
// them.
//
// To write a record, call `Values::of` on the root. Null is a null, for which a converter may write
// the node's default. Otherwise the node's type says how to read the value:
//
//   boolean, int16, int32, int64   as_int
//   float32, float64               as_double
//   string (UTF-8), bytes          as_bytes. A Decimal is its unscaled number, as Avro has it too.
//   structure                      It is there: go on with each of `children`.
//   array                          as_bytes, which are little-endian 32-bit floats. But a constant
//                                  array has `elements`, which are walked as children are.
namespace tailrace::debezium {

// A Value that owns its bytes.
class Constant {
 public:
  Constant() = default;
  explicit Constant(Value value) : value_{value} {
    if (value.has_bytes()) bytes_ = value.as_bytes();
  }

  [[nodiscard]] bool is_null() const { return value_.is_null(); }
  [[nodiscard]] Value value() const {
    return value_.has_bytes() ? Value::of_bytes(bytes_) : value_;
  }

 private:
  Value value_;
  std::string bytes_;
};

class Mask;

struct Origin {
  enum class Kind : std::uint8_t {
    constant,
    // These are null if the change lacks the image.
    image,
    column,
    x,  // Parts of a geometry column.
    y,
    wkb,
    srid,
    // Facts of the change.
    op,
    is_deleted,
    sent_time,
    source_time,
    snapshot,
    server_id,
    gtid,
    file,
    pos,
    row,
    thread,
  };
  // `keyed` is a delete's old row, and else the new one. `other` is the opposite.
  enum class Image : std::uint8_t { before, after, keyed, other };

  Kind kind = Kind::constant;
  Image image = Image::keyed;
  std::size_t column = 0;
  const Mask* mask = nullptr;  // The Config's.
  std::int64_t unit_ns = 1;    // Of a time.
  Constant constant;
};

enum class Type : std::uint8_t {
  boolean,
  int16,
  int32,
  int64,
  float32,
  float64,
  string,
  bytes,
  array,
  structure,
};

struct Node {
  std::string field;  // Its name in the struct that holds it.
  Type type = Type::string;
  bool is_optional = false;
  std::string name;  // These three are empty or zero if the schema has none.
  int version = 0;
  std::string doc;
  std::vector<std::pair<std::string, std::string>> parameters;
  Constant default_value;
  std::vector<Node> children;  // A struct's fields, or the one schema of an array's items.

  Origin origin;
  bool fills_default = false;  // A transform has put the default in place of a null.
  std::vector<Node> elements;

  // Null if it has none of that name.
  [[nodiscard]] const Node* child(std::string_view wanted) const {
    for (const Node& each : children) {
      if (each.field == wanted) return &each;
    }
    return nullptr;
  }
};

[[nodiscard]] inline Node constant_text(std::string field, Bytes text) {
  Node node{.field = std::move(field)};
  node.origin.constant = Constant{Value::of_bytes(text)};
  return node;
}

// A struct that is always there.
[[nodiscard]] inline Node structure(std::string name, std::vector<Node> children) {
  Node node{.type = Type::structure, .name = std::move(name), .children = std::move(children)};
  node.origin.constant = Constant{Value::of_int(1)};
  return node;
}

// Makes the node, and all below it, read that image.
inline void read_from(Node& node, Origin::Image image) {
  node.origin.image = image;
  for (Node& child : node.children) read_from(child, image);
}

}  // namespace tailrace::debezium
