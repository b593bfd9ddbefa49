#include "base/text/text.h"
#include "format/debezium/field.h"

namespace tailrace::debezium {
namespace {

Node plain(Type type) { return {.type = type}; }

Node own(Type type, const std::string& name) {
  return {.type = type, .name = "io.debezium." + name, .version = 1};
}

Node connects(Type type, const std::string& name) {
  return {.type = type, .name = "org.apache.kafka.connect.data." + name, .version = 1};
}

Node with(Node node, std::string parameter, std::string value) {
  node.parameters.emplace_back(std::move(parameter), std::move(value));
  return node;
}

Node precise_decimal(unsigned precision, unsigned scale) {
  return with(with(connects(Type::bytes, "Decimal"), "scale", std::to_string(scale)),
              "connect.decimal.precision", std::to_string(precision));
}

Node integer_node(const Declaration& declared, const Config& config) {
  const std::string& word = declared.type;
  if (word == "tinyint") return plain(Type::int16);
  if (word == "smallint") return plain(declared.is_unsigned ? Type::int32 : Type::int16);
  if (word == "mediumint") return plain(Type::int32);
  if (word == "int") return plain(declared.is_unsigned ? Type::int64 : Type::int32);
  return declared.is_unsigned && config.is_bigint_precise ? precise_decimal(20, 0)
                                                          : plain(Type::int64);
}

Node decimal_node(const Declaration& declared, Config::Decimals mode) {
  if (mode == Config::Decimals::precise) return precise_decimal(declared.precision, declared.scale);
  return plain(mode == Config::Decimals::text ? Type::string : Type::float64);
}

Node labels_node(const Column& column, const std::string& name) {
  const ColumnText text{column};
  std::vector<std::string> labels;
  for (std::size_t i = 1; i <= column.labels.size(); ++i) {
    std::string& label = labels.emplace_back();
    for (const char c : text.of_enumeration(i)) label.append(c == ',' ? 1 : 0, '\\').push_back(c);
  }
  return with(own(Type::string, name), "allowed", join(labels, ","));
}

Node geometry_node(bool is_point) {
  Node node = own(Type::structure, is_point ? "data.geometry.Point" : "data.geometry.Geometry");
  node.doc = is_point ? "Geometry (POINT)" : "Geometry";
  node.is_optional = !is_point;
  const auto add = [&](const char* field, Type type, bool is_optional, Origin::Kind part) {
    node.children.push_back({field, type, is_optional});
    node.children.back().origin.kind = part;
  };
  if (is_point) {
    add("x", Type::float64, false, Origin::Kind::x);
    add("y", Type::float64, false, Origin::Kind::y);
  }
  add("wkb", Type::bytes, is_point, Origin::Kind::wkb);
  add("srid", Type::int32, true, Origin::Kind::srid);
  return node;
}

Node vector_node() {
  Node node = own(Type::array, "data.FloatVector");
  node.children.push_back(plain(Type::float32));
  return node;
}

}  // namespace

Node Field::node(std::size_t index) const {
  Node made = is_boolean_ ? plain(Type::boolean) : bare_node();
  made.field = column_.name;
  made.is_optional |= column_.declared.is_nullable;
  if (made.children.empty()) made.default_value = default_;
  made.origin.kind = Origin::Kind::column;
  made.origin.column = index;
  for (Node& part : made.children) part.origin.column = index;
  return made;
}

Node Field::bare_node() const {
  using enum Type;
  const Declaration& declared = column_.declared;
  const bool is_connects = config_.has_connect_times;
  switch (column_.type) {
    case ColumnType::signed_integer:
    case ColumnType::unsigned_integer: return integer_node(declared, config_);
    case ColumnType::year: return own(int32, "time.Year");
    case ColumnType::bit:
      if (column_.bits == 1) return plain(boolean);
      return with(own(bytes, "data.Bits"), "length", std::to_string(column_.bits));
    case ColumnType::float32: return plain(declared.unlogged.has_fixed_digits ? float64 : float32);
    case ColumnType::float64: return plain(float64);
    case ColumnType::decimal: return decimal_node(declared, config_.decimals);
    case ColumnType::binary:
      return plain(config_.binaries == Config::Binaries::bytes ? bytes : string);
    case ColumnType::enumeration: return labels_node(column_, "data.Enum");
    case ColumnType::set: return labels_node(column_, "data.EnumSet");
    case ColumnType::date: return is_connects ? connects(int32, "Date") : own(int32, "time.Date");
    case ColumnType::time:
      return is_connects ? connects(int32, "Time") : own(int64, "time.MicroTime");
    case ColumnType::datetime:
      if (is_connects) return connects(int64, "Timestamp");
      return own(int64, has_microseconds() ? "time.MicroTimestamp" : "time.Timestamp");
    case ColumnType::timestamp: return own(string, "time.ZonedTimestamp");
    case ColumnType::json:
      return flavor_ == Flavor::mysql ? own(string, "data.Json") : plain(string);
    case ColumnType::geometry: return geometry_node(declared.unlogged.is_point);
    case ColumnType::vector: return vector_node();
    case ColumnType::uuid: return own(string, "data.Uuid");
    case ColumnType::text:
    case ColumnType::inet4:
    case ColumnType::inet6: break;
  }
  return plain(string);
}

}  // namespace tailrace::debezium
