#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/client/selected_value.h"
#include "connectors/mysql/client/table_catalog.h"

namespace tailrace::mysql {
namespace {

struct KnownType {
  std::string_view name;
  ColumnType type;
  FieldType logged_as;
};

constexpr KnownType known_types[] = {
    {"tinyint", ColumnType::signed_integer, FieldType::tiny},
    {"smallint", ColumnType::signed_integer, FieldType::short_int},
    {"mediumint", ColumnType::signed_integer, FieldType::int24},
    {"int", ColumnType::signed_integer, FieldType::long_int},
    {"bigint", ColumnType::signed_integer, FieldType::long_long},
    {"year", ColumnType::year, FieldType::year},
    {"bit", ColumnType::bit, FieldType::bit},
    {"float", ColumnType::float32, FieldType::float32},
    {"double", ColumnType::float64, FieldType::float64},
    {"decimal", ColumnType::decimal, FieldType::decimal},
    {"char", ColumnType::text, FieldType::string},
    {"varchar", ColumnType::text, FieldType::varchar},
    {"tinytext", ColumnType::text, FieldType::blob},
    {"text", ColumnType::text, FieldType::blob},
    {"mediumtext", ColumnType::text, FieldType::blob},
    {"longtext", ColumnType::text, FieldType::blob},
    {"xmltype", ColumnType::text, FieldType::blob},
    {"binary", ColumnType::binary, FieldType::string},
    {"varbinary", ColumnType::binary, FieldType::varchar},
    {"tinyblob", ColumnType::binary, FieldType::blob},
    {"blob", ColumnType::binary, FieldType::blob},
    {"mediumblob", ColumnType::binary, FieldType::blob},
    {"longblob", ColumnType::binary, FieldType::blob},
    {"enum", ColumnType::enumeration, FieldType::enumeration},
    {"set", ColumnType::set, FieldType::set},
    {"date", ColumnType::date, FieldType::date},
    {"time", ColumnType::time, FieldType::time},
    {"datetime", ColumnType::datetime, FieldType::datetime},
    {"timestamp", ColumnType::timestamp, FieldType::timestamp},
    {"json", ColumnType::json, FieldType::json},
    {"geometry", ColumnType::geometry, FieldType::geometry},
    {"point", ColumnType::geometry, FieldType::geometry},
    {"linestring", ColumnType::geometry, FieldType::geometry},
    {"polygon", ColumnType::geometry, FieldType::geometry},
    {"multipoint", ColumnType::geometry, FieldType::geometry},
    {"multilinestring", ColumnType::geometry, FieldType::geometry},
    {"multipolygon", ColumnType::geometry, FieldType::geometry},
    {"geometrycollection", ColumnType::geometry, FieldType::geometry},
    {"geomcollection", ColumnType::geometry, FieldType::geometry},
    {"vector", ColumnType::vector, FieldType::vector},
    {"uuid", ColumnType::uuid, FieldType::string},
    {"inet4", ColumnType::inet4, FieldType::string},
    {"inet6", ColumnType::inet6, FieldType::string},
};

// Takes what is between a pair of quotes off the front of `text`, which starts inside them.
std::string take_label(std::string_view& text) {
  constexpr std::string_view escapes = "0nrZ";
  constexpr std::string_view meanings{"\0\n\r\x1a", 4};
  std::string label;
  std::size_t i = 0;
  for (; i + 1 < text.size() && (text[i] != '\'' || text[i + 1] == '\''); ++i) {
    const bool is_escape = text[i] == '\\';
    if (is_escape || text[i] == '\'') ++i;
    const std::size_t escape = is_escape ? escapes.find(text[i]) : std::string_view::npos;
    label += escape == std::string_view::npos ? text[i] : meanings[escape];
  }
  text.remove_prefix(std::min(i + 1, text.size()));
  return label;
}

// The catalog is in utf8mb3. It has `?`, or on MySQL maybe hex digits, for what that cannot hold.
void read_labels(std::string_view type, Flavor flavor, ColumnDefinition& definition) {
  Column& column = definition.column;
  const bool may_be_garbled =
      column.charset.is_binary() || column.charset.max_bytes_per_character() > 3;
  if (!column.charset.is_binary()) column.charset = Charset{};
  std::string_view rest = type.substr(type.find('('));
  while (rest.starts_with('(') || rest.starts_with(',')) {
    const std::size_t index = column.labels.size();
    if (rest.substr(1).starts_with('\'')) {
      rest.remove_prefix(2);
      const std::string& label = column.labels.emplace_back(take_label(rest));
      const auto is_suspect = [&](char c) {
        return c == '?' || (column.charset.is_binary() && flavor == Flavor::mariadb &&
                            static_cast<unsigned char>(c) > 0x7f);
      };
      if (!may_be_garbled || std::ranges::none_of(label, is_suspect)) continue;
    } else {
      const std::string_view spelled = rest.substr(1, rest.find_first_of(",)", 1) - 1);
      rest.remove_prefix(spelled.size() + 1);
      const auto bytes = column.charset.is_binary() && spelled.starts_with("x'")
                             ? from_hex(unquoted(spelled.substr(1)))
                             : std::nullopt;
      column.labels.push_back(bytes.value_or(""));
      if (bytes) continue;
    }
    definition.doubtful_labels.insert(index);
  }
}

// MariaDB shows SQL, in which text is quoted. MySQL shows text bare, and binary strings in hex.
std::optional<std::string> default_literal(const CatalogColumn& listed, const Column& column,
                                           Flavor flavor) {
  std::string_view text = listed.default_text.value();
  if (column.type == ColumnType::bit && text.starts_with("b'")) {
    const auto bits = parse_number<std::uint64_t>(unquoted(text.substr(1)), 2);
    return bits ? std::optional{std::to_string(*bits)} : std::nullopt;
  }
  if (flavor == Flavor::mysql) {
    if (listed.extra.find("DEFAULT_GENERATED") != std::string::npos) return std::nullopt;
    const bool is_hex = column.type == ColumnType::binary && text.starts_with("0x");
    return is_hex ? from_hex(text.substr(2)) : std::string{text};
  }
  if (!text.starts_with('\'')) {
    return parse_number<double>(text) ? std::optional{std::string{text}} : std::nullopt;
  }
  text.remove_prefix(1);
  std::string literal = take_label(text);
  return text.empty() ? std::optional{std::move(literal)} : std::nullopt;
}

std::optional<ColumnDefault> default_of(const CatalogColumn& listed, const Column& column,
                                        Flavor flavor) try {
  if (!listed.default_text) return std::nullopt;
  if ((column.type == ColumnType::datetime || column.type == ColumnType::timestamp) &&
      lower_case(*listed.default_text).starts_with("current_timestamp")) {
    return ColumnDefault{.is_now = true};
  }
  const std::optional<std::string> literal = default_literal(listed, column, flavor);
  if (!literal) return std::nullopt;
  if (!column.labels.empty()) return ColumnDefault{.bytes = *literal};
  const Value value = parse_selected(column, *literal);
  return value.has_bytes() ? ColumnDefault{.bytes = std::string{value.as_bytes()}}
                           : ColumnDefault{.scalar = value};
} catch (const DecodeError&) {
  return std::nullopt;  // An address or a UUID, which the catalog shows as text.
}

// The numbers in `decimal(10,2)` or `time(3)`; 0 for those that are not there.
std::pair<unsigned, unsigned> type_arguments(std::string_view type) {
  const Cut numbers = cut(cut(cut(type, '(').after.value_or(""), ')').before, ',');
  return {parse_number<unsigned>(numbers.before).value_or(0),
          parse_number<unsigned>(numbers.after.value_or("")).value_or(0)};
}

}  // namespace

ColumnDefinition define_column(const CatalogColumn& listed, Flavor flavor) {
  const auto* known = std::ranges::find(known_types, listed.data_type, &KnownType::name);
  // MySQL names no charset for binary labels.
  const bool has_labels = listed.data_type == "enum" || listed.data_type == "set";
  const auto charset = !listed.charset.empty() ? Charset::named(listed.charset, flavor)
                       : has_labels            ? Charset::named("binary", flavor)
                                               : Charset{};
  if (known == std::end(known_types) || !charset) {
    throw DecodeError{fmt::format("column {} has a type that tailrace does not know: {} {}",
                                  listed.name, listed.data_type, listed.charset),
                      Fix{"if this server is newer than this tailrace, upgrade tailrace"}};
  }
  ColumnDefinition definition{{listed.name, known->type, *charset}, known->logged_as};
  Column& column = definition.column;
  column.declared.type = known->type == ColumnType::geometry ? "geometry" : known->name;
  if (known->name == "xmltype") column.declared.type = "longtext";  // As MariaDB logs it.
  column.declared.is_nullable = listed.is_nullable;
  const auto [first, second] = type_arguments(listed.column_type);
  if (column.type == ColumnType::signed_integer &&
      listed.column_type.find("unsigned") != std::string::npos) {
    column.type = ColumnType::unsigned_integer;
    column.declared.is_unsigned = true;
  } else if (column.type == ColumnType::bit) {
    column.bits = std::max(first, 1U);
  } else if (column.type == ColumnType::decimal) {
    column.declared.precision = first;
    column.declared.scale = second;
  } else if (column.type == ColumnType::time || column.type == ColumnType::datetime ||
             column.type == ColumnType::timestamp) {
    column.declared.scale = first;
  } else if (column.type == ColumnType::vector && flavor == Flavor::mariadb) {
    definition.logged_as = FieldType::varchar;
  } else if (has_labels) {
    read_labels(listed.column_type, flavor, definition);
  }
  column.declared.unlogged = {.default_value = default_of(listed, column, flavor),
                              .is_point = known->name == "point",
                              .has_fixed_digits = column.type == ColumnType::float32 && first != 0,
                              .is_virtual = listed.extra.find("VIRTUAL") != std::string::npos};
  if (listed.data_type.ends_with("char") || listed.data_type.ends_with("binary"))
    column.declared.unlogged.length = first;
  return definition;
}

}  // namespace tailrace::mysql
