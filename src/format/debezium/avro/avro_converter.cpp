#include <fmt/core.h>

#include <boost/json.hpp>

#include "base/text/json_text.h"
#include "format/avro/binary.h"
#include "format/avro/registry.h"
#include "format/debezium/avro/avro_schema.h"
#include "format/debezium/converter.h"
#include "format/java/java_text.h"

namespace tailrace::debezium {
namespace {

// Java has put U+FFFD for each bad byte on reading the column, as our JSON does.
void append_text(Buffer& out, Bytes text) {
  if (is_utf8(text)) return avro::append_sized(out, text);
  avro::append_sized(out, boost::json::parse(java::quoted(text)).as_string());
}

class AvroConverter final : public Converter {
 public:
  // Confluent's serializer takes its schema from the converter, and Apicurio's from a record.
  AvroConverter(const Node& root, AvroSettings settings)
      : root_{root},
        settings_{std::move(settings)},
        is_union_{root.is_optional && !(settings_.is_apicurios && root.type == Type::structure)},
        schema_{avro_schema_of(root, is_union_, settings_.has_metadata)} {}

  bool append(Buffer& out, Values& values, std::string_view topic) override {
    const Value value = values.of(root_);
    if (value.is_null()) return false;
    if (!id_ || topic != topic_) look_up(topic);
    avro::append_header(out, id_.value());
    if (root_.type == Type::bytes && !is_union_ && !settings_.is_apicurios) {
      out.append(value.as_bytes());  // Confluent's leaves out the length.
      return true;
    }
    if (is_union_) append_branch(out, root_, value);
    append_bare(out, root_, value, values);
    return true;
  }

 private:
  void look_up(std::string_view topic) {
    using enum AvroSettings::Subjects;
    using Use = avro::Registry::Use;
    avro::Registry& registry = *settings_.registry;
    if (settings_.subjects != by_topic && root_.type != Type::structure) {
      throw DecodeError{
          fmt::format("the {} is no record, so it cannot name a subject", settings_.side),
          Fix{"use TopicNameStrategy"}};
    }
    const std::string ending = settings_.subjects == by_topic ? settings_.side : root_.name;
    const std::string subject =
        settings_.subjects == by_record ? ending : registry.topic_of(topic) + "-" + ending;
    id_ = registry.id_of(subject, schema_, settings_.registers ? Use::rows : Use::registered);
    topic_ = topic;
  }

  static void append_branch(Buffer& out, const Node& node, const Value& value) {
    avro::append_long(out, value.is_null() == has_null_first(node) ? 0 : 1);
  }

  void append_member(Buffer& out, const Node& node, Values& values) const {
    Value value = values.of(node);
    if (value.is_null() && settings_.replaces_null) value = node.default_value.value();
    if (node.is_optional) {
      append_branch(out, node, value);
    } else if (value.is_null()) {
      throw DecodeError{fmt::format("the field {} is required, and has no value", node.field)};
    }
    if (!value.is_null()) append_bare(out, node, value, values);
  }

  void append_bare(Buffer& out, const Node& node, const Value& value, Values& values) const {
    switch (node.type) {
      case Type::boolean: return out.append(value.as_int() != 0 ? '\1' : '\0');
      case Type::int16:
      case Type::int32:
      case Type::int64: return avro::append_long(out, value.as_int());
      case Type::float32: return avro::append_real(out, static_cast<float>(value.as_double()));
      case Type::float64: return avro::append_real(out, value.as_double());
      case Type::string: return append_text(out, value.as_bytes());
      case Type::bytes: return avro::append_sized(out, value.as_bytes());
      case Type::array: return append_array(out, node, value, values);
      case Type::structure:
        for (const Node& child : node.children) append_member(out, child, values);
    }
  }

  void append_array(Buffer& out, const Node& node, const Value& value, Values& values) const {
    const Bytes floats = node.origin.kind == Origin::Kind::constant ? "" : value.as_bytes();
    if (floats.size() % sizeof(float) != 0) throw DecodeError{"a vector ends in part of a number"};
    const std::size_t count = node.elements.size() + floats.size() / sizeof(float);
    if (count != 0) avro::append_long(out, static_cast<std::int64_t>(count));
    out.append(floats);
    for (const Node& element : node.elements) append_member(out, element, values);
    avro::append_long(out, 0);
  }

  const Node& root_;
  AvroSettings settings_;
  bool is_union_;
  std::string schema_;
  std::string topic_;  // The last record's, which `id_` is for.
  std::optional<std::uint32_t> id_;
};

}  // namespace

std::unique_ptr<Converter> make_avro_converter(const Node& root, const AvroSettings& settings) {
  return std::make_unique<AvroConverter>(root, settings);
}

}  // namespace tailrace::debezium
