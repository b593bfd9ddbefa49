// From a column's stored values to an expression's, and back.
#include <fmt/core.h>

#include <algorithm>

#include "base/text/typed_text.h"
#include "change/text/column_text.h"
#include "sql/expression/call.h"

namespace tailrace::sql {
namespace {

unsigned integer_digits(std::string_view declared) {
  constexpr std::pair<std::string_view, unsigned> sizes[] = {
      {"tinyint", 3}, {"smallint", 5}, {"mediumint", 8}, {"int", 10}};
  const auto* size =
      std::ranges::find(sizes, declared, &std::pair<std::string_view, unsigned>::first);
  return size != std::end(sizes) ? size->second : 20;
}

Typed string_value(Typed stored, const Column& column, const ColumnTraits& traits,
                   Dialect& dialect) {
  const std::optional<Charset> charset =
      Charset::named(cut(traits.collation, '_').before, Flavor::mysql);
  const bool has_labels = !column.labels.empty();
  Coercion& coercion = stored.coercion;
  coercion.charset = has_labels && charset ? *charset : column.charset;
  coercion.collation = traits.collation.empty() ? Coercion::unknown : traits.collation;
  stored.is_misread_as_number = has_labels;
  coercion.is_ascii = coercion.charset.name() == "ascii";
  stored.type = column.type == ColumnType::json ? Type::json
                : column.charset.is_binary()    ? Type::binary
                                                : Type::text;
  if (!has_labels && column.charset.is_utf8()) return stored;
  return converted(stored, stored,
                   [text = std::make_shared<ColumnText>(column), type = column.type,
                    &dialect](const Value& value) {
                     if (type == ColumnType::enumeration)
                       return Value::of_bytes(text->of_enumeration(value.as_uint()));
                     return dialect.keep(type == ColumnType::set ? text->of_set(value.as_uint())
                                                                 : text->of_text(value.as_bytes()));
                   });
}

// The text that a SELECT gives. The log's has our own spelling of two escapes, and for a sink that
// is MySQL either may have marks: bytes that UTF-8 never has.
Typed mysql_document(Typed stored, Dialect& dialect) {
  stored.coercion.collation = "utf8mb4_bin";
  return converted(stored, stored, [&dialect](const Value& value) {
    const auto is_mark = [](unsigned char byte) { return byte >= 0xf8; };
    Bytes rest = value.as_bytes();
    if (std::ranges::none_of(rest, is_mark) && rest.find("\\u000") == Bytes::npos)
      return Value::of_bytes(rest);
    std::string text;
    while (!rest.empty()) {
      const Bytes own = rest.starts_with("\\u0008")   ? "\\b"
                        : rest.starts_with("\\u000c") ? "\\f"
                                                      : "";
      const Bytes taken = rest.substr(0, !own.empty() ? 6 : rest.starts_with('\\') ? 2 : 1);
      if (!is_mark(taken.front())) text += own.empty() ? taken : own;
      rest.remove_prefix(taken.size());
    }
    return dialect.keep(text);
  });
}

Typed typed_column(Typed value, const Column& column, const ColumnTraits& traits,
                   const Scope& scope) {
  const auto as = [&](Type type, unsigned digits = any_digits) {
    value.type = type;
    value.digits = digits;
    return value;
  };
  value.has_odd_text =
      traits.is_zerofill || column.type == ColumnType::year || column.type == ColumnType::bit;
  switch (column.type) {
    case ColumnType::signed_integer: return as(Type::integer, integer_digits(column.declared.type));
    case ColumnType::unsigned_integer:
    case ColumnType::bit: return as(Type::unsigned_integer, integer_digits(column.declared.type));
    case ColumnType::year: return as(Type::unsigned_integer, 4);
    case ColumnType::float32:
    case ColumnType::float64:
      value.scale = traits.fixed_scale.value_or(free_scale);
      return as(Type::real);
    case ColumnType::decimal:
      return as(Type::decimal, column.declared.precision == 0
                                   ? any_digits
                                   : column.declared.precision - value.scale);
    case ColumnType::binary: return as(Type::binary);
    case ColumnType::date: return as(Type::date);
    case ColumnType::time: return as(Type::time);
    case ColumnType::timestamp: value.is_timestamp = true; [[fallthrough]];
    case ColumnType::datetime: return as(Type::datetime);
    case ColumnType::json:
      if (!scope.is_mariadb()) return mysql_document(as(Type::json), scope.dialect);
      [[fallthrough]];
    case ColumnType::text:
    case ColumnType::enumeration:
    case ColumnType::set: return string_value(value, column, traits, scope.dialect);
    case ColumnType::geometry:
    case ColumnType::vector: return as(Type::opaque);
    default: return as(Type::address);
  }
}

Column column_for(const Typed& value) {
  Column column;
  const auto as = [&](ColumnType type, const char* declared) {
    column.type = type;
    column.declared.type = declared;
    return column;
  };
  if (value.type != Type::real) column.declared.scale = value.scale;
  switch (value.type) {
    case Type::integer: return as(ColumnType::signed_integer, "bigint");
    case Type::unsigned_integer:
      column.declared.is_unsigned = true;
      return as(ColumnType::unsigned_integer, "bigint");
    case Type::decimal:
      column.declared.precision = std::clamp(value.digits + value.scale, 1U, any_digits);
      return as(ColumnType::decimal, "decimal");
    case Type::real: return as(ColumnType::float64, "double");
    case Type::binary: return as(ColumnType::binary, "longblob");
    case Type::json: return as(ColumnType::json, "json");
    case Type::date: return as(ColumnType::date, "date");
    case Type::time: return as(ColumnType::time, "time");
    case Type::datetime:
      return value.is_timestamp ? as(ColumnType::timestamp, "timestamp")
                                : as(ColumnType::datetime, "datetime");
    default:
      if (value.length == 0) return as(ColumnType::text, "longtext");
      column.declared.length = static_cast<int>(value.length);
      return as(ColumnType::text, "varchar");
  }
}

}  // namespace

Typed column_value(std::size_t index, bool is_previous, const ColumnTraits& traits,
                   const Scope& scope) {
  const Column& column = scope.schema.columns.at(index);
  Typed stored{.scale = column.declared.scale, .coercion = {.level = Coercion::Level::column}};
  if (is_previous) {
    stored.eval = [index](const Frame& frame) {
      return frame.previous.empty() ? Value{} : frame.previous[index];
    };
  } else {
    stored.eval = [index](const Frame& frame) { return frame.row[index]; };
  }
  Typed value = typed_column(std::move(stored), column, traits, scope);
  value.column = &column;
  return value;
}

Output output_of(const Typed& value, const Scope& scope) {
  if (value.type == Type::address || value.type == Type::opaque)
    refuse(value.offset, fmt::format("{} here", type_name(value)),
           "select the column itself, or CAST it");
  Output output{column_for(value),
                as_shown(value.when_shown ? as_shown(value, scope) : value, scope).eval};
  if (value.type != Type::decimal) return output;
  // A sink with types has room for just so many digits.
  output.eval = converted({.eval = output.eval}, {},
                          [most = output.column.declared.precision](const Value& number) {
                            const Bytes text = number.as_bytes();
                            if (text.size() <= most) return number;
                            const Bytes digits =
                                text.substr(std::min(text.find_first_not_of("-0"), text.size()));
                            if (std::ranges::count_if(digits, is_digit) <= std::ptrdiff_t{most})
                              return number;
                            throw DecodeError{"a DECIMAL is out of range"};
                          })
                    .eval;
  return output;
}

}  // namespace tailrace::sql
