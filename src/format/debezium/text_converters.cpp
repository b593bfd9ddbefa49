#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "base/digest.h"
#include "base/text/text.h"
#include "format/debezium/converter.h"
#include "format/java/java_text.h"

// StringConverter, which calls toString, and SimpleHeaderConverter.
namespace tailrace::debezium {
namespace {

constexpr std::string_view connect_types = "org.apache.kafka.connect.data.";

bool is_decimal(const Node& node) {
  return node.type == Type::bytes && node.name.starts_with(connect_types);
}
bool is_java_date(const Node& node) {
  return node.type < Type::string && node.name.starts_with(connect_types);
}

// BigDecimal.toString, from the two's complement of the unscaled number.
std::string decimal_text(std::string unscaled, std::size_t scale) {
  const bool is_negative = (unscaled.at(0) & 0x80) != 0;
  std::string digits;
  unsigned carry = is_negative ? 1 : 0;
  if (is_negative) std::ranges::for_each(unscaled, [](char& c) { c = static_cast<char>(~c); });
  do {
    unsigned rest = 0;
    for (char& byte : unscaled) {
      rest = rest << 8 | static_cast<std::uint8_t>(byte);
      byte = static_cast<char>(rest / 10);
      rest %= 10;
    }
    digits.insert(0, 1, static_cast<char>('0' + (rest + carry) % 10));
    carry = (rest + carry) / 10;
  } while (carry != 0 || unscaled.find_first_not_of('\0') != std::string::npos);
  if (scale > digits.size() + 5) {
    const std::size_t exponent = scale + 1 - digits.size();
    if (digits.size() > 1) digits.insert(1, ".");
    digits += fmt::format("E-{}", exponent);
  } else if (scale != 0) {
    digits.insert(0, std::max(scale + 1, digits.size()) - digits.size(), '0');
    digits.insert(digits.size() - scale, ".");
  }
  return is_negative ? "-" + digits : digits;
}

// Connect goes by the value and not by its type. We take its JVM to be in UTC.
std::string date_text(const Node& node, std::int64_t number) {
  using namespace std::chrono;
  const milliseconds time = node.name.ends_with(".Date") ? days{number} : milliseconds{number};
  const std::tm civil = fmt::gmtime(static_cast<std::time_t>(floor<seconds>(time).count()));
  auto clock = fmt::format("{:%T}.{:03}Z", civil, (time - floor<seconds>(time)).count());
  if (time < days{1}) return clock;
  return fmt::format("{:%F}", civil) + (time == floor<days>(time) ? "" : "T" + clock);
}

std::string leaf_text(const Node& node, const Value& value) {
  if (is_java_date(node)) return date_text(node, value.as_int());
  if (is_decimal(node)) {
    return decimal_text(std::string{value.as_bytes()},
                        parse_number<std::size_t>(node.parameters.at(0).second).value());
  }
  switch (node.type) {
    case Type::boolean: return value.as_int() != 0 ? "true" : "false";
    case Type::float32: return java::number_text(static_cast<float>(value.as_double()));
    case Type::float64: return java::number_text(value.as_double());
    case Type::string: return std::string{value.as_bytes()};
    case Type::bytes: return to_base64(value.as_bytes());
    default: return std::to_string(value.as_int());
  }
}

std::string header_quoted(Bytes text) {
  std::string out = "\"";
  for (const char c : text) out.append(c == '"' || c == '\\' ? 1 : 0, '\\').push_back(c);
  return out + '"';
}

std::string header_text(const Node& node, const Value& value, Values& values) {
  std::vector<std::string> parts;
  if (node.type == Type::array) {
    for (ByteReader floats{value.as_bytes()}; !floats.empty();)
      parts.push_back(java::number_text(floats.f32le()));
    return "[" + join(parts, ",") + "]";
  }
  if (node.type != Type::structure) return leaf_text(node, value);
  for (const Node& child : node.children) {
    Value own = values.of(child);
    if (own.is_null()) own = child.default_value.value();
    std::string text = own.is_null() ? "null" : header_text(child, own, values);
    const bool is_text = child.type == Type::string || child.type == Type::bytes;
    if (is_text && !own.is_null() && !is_decimal(child)) text = header_quoted(text);
    parts.push_back(header_quoted(child.field) + ":" + text);
  }
  return "{" + join(parts, ",") + "}";
}

class StringConverter final : public Converter {
 public:
  explicit StringConverter(const Node& root) : root_{root} { require_text(root); }

  bool append(Buffer& out, Values& values, std::string_view /*topic*/) override {
    const std::optional<std::string> text = text_of(root_, values);
    if (text) out.append(*text);
    return text.has_value();
  }

 private:
  static void require_text(const Node& node) {
    if (node.origin.kind != Origin::Kind::constant &&
        (is_java_date(node) || node.type == Type::array ||
         (node.type == Type::bytes && !is_decimal(node)))) {
      throw Error{fmt::format("tailrace cannot reproduce what StringConverter makes of the field "
                              "{}, which depends on its JVM",
                              node.field),
                  Fix{"use JsonConverter, or another binary.handling.mode or time.precision.mode"}};
    }
    std::ranges::for_each(node.children, require_text);
  }

  static std::optional<std::string> text_of(const Node& node, Values& values) {
    const Value value = values.of(node);
    if (value.is_null()) return std::nullopt;
    if (node.type < Type::array) return leaf_text(node, value);
    std::vector<std::string> parts;
    if (node.type == Type::array) {
      for (const Node& each : node.elements)
        parts.push_back(text_of(each, values).value_or("null"));
      return "[" + join(parts, ", ") + "]";
    }
    for (const Node& child : node.children) {
      if (const auto text = text_of(child, values)) parts.push_back(child.field + "=" + *text);
    }
    return "Struct{" + join(parts, ",") + "}";
  }

  const Node& root_;
};

}  // namespace

std::unique_ptr<Converter> make_string_converter(const Node& root) {
  return std::make_unique<StringConverter>(root);
}

bool append_header(std::string& out, const Node& node, Values& values) {
  const Value value = values.of(node);
  if (!value.is_null()) out += header_text(node, value, values);
  return !value.is_null();
}

}  // namespace tailrace::debezium
