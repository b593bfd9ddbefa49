#include "connectors/mysql/source/schema/stored_tables.h"

#include <algorithm>
#include <array>

#include "base/text/text.h"
#include "feed/checkpoint/stored_record.h"

namespace tailrace::mysql {
namespace {

using namespace stored;

// Stored by name, so that ColumnType's order is free to change.
const std::vector<std::pair<ColumnType, std::string>> type_names{
    {ColumnType::signed_integer, "int"},
    {ColumnType::unsigned_integer, "uint"},
    {ColumnType::year, "year"},
    {ColumnType::bit, "bit"},
    {ColumnType::float32, "float"},
    {ColumnType::float64, "double"},
    {ColumnType::decimal, "decimal"},
    {ColumnType::text, "text"},
    {ColumnType::binary, "binary"},
    {ColumnType::enumeration, "enum"},
    {ColumnType::set, "set"},
    {ColumnType::date, "date"},
    {ColumnType::time, "time"},
    {ColumnType::datetime, "datetime"},
    {ColumnType::timestamp, "timestamp"},
    {ColumnType::json, "json"},
    {ColumnType::geometry, "geometry"},
    {ColumnType::vector, "vector"},
    {ColumnType::uuid, "uuid"},
    {ColumnType::inet4, "inet4"},
    {ColumnType::inet6, "inet6"}};

json::value column_to_json(const ColumnDefinition& definition) {
  const Column& column = definition.column;
  json::array labels;
  for (const std::string& label : column.labels) labels.emplace_back(to_hex(label));
  const auto type =
      std::ranges::find_if(type_names, [&](auto& each) { return each.first == column.type; });
  return json::object{{"name", column.name},
                      {"type", type->second},
                      {"logged_as", static_cast<unsigned>(definition.logged_as)},
                      {"charset", column.charset.name()},
                      {"bits", column.bits},
                      {"labels", labels},
                      {"doubtful_labels", json::value_from(definition.doubtful_labels)}};
}

ColumnDefinition column_from_json(const json::value& record, Flavor flavor) {
  const auto type_name = member<std::string>(record, "type");
  const auto type =
      std::ranges::find_if(type_names, [&](auto& each) { return each.second == type_name; });
  const auto charset = Charset::named(member<std::string>(record, "charset"), flavor);
  if (type == type_names.end() || !charset) throw Error{"unknown column type or charset"};
  ColumnDefinition definition{
      .column = {.name = member<std::string>(record, "name"),
                 .type = type->first,
                 .charset = *charset,
                 .bits = member<unsigned>(record, "bits")},
      .logged_as = FieldType{member<std::uint8_t>(record, "logged_as")},
      .doubtful_labels = member<std::set<std::size_t>>(record, "doubtful_labels")};
  for (const std::string& hex : member<std::vector<std::string>>(record, "labels")) {
    const auto label = from_hex(hex);
    if (!label) throw Error{"malformed label"};
    definition.column.labels.push_back(*label);
  }
  return definition;
}

// In the order of ForeignKey::Rule.
constexpr std::array<std::string_view, 3> rule_names{"none", "cascade", "set_null"};

ForeignKey::Rule rule_from_json(const json::value& key, std::string_view name) {
  const auto* found = std::ranges::find(rule_names, member<std::string>(key, name));
  if (found == rule_names.end()) throw Error{"unknown rule of a foreign key"};
  return static_cast<ForeignKey::Rule>(found - rule_names.begin());
}

// Each lists the stored members of a type, for reading and for writing.
template <typename Type, typename Plain>
concept Is = std::same_as<std::remove_const_t<Type>, Plain>;

void list_members(Is<DeclaredColumn> auto& column, auto each) {
  each("id", column.id);
  each("name", column.name);
  each("type", column.type);
  each("length", column.length);
  each("scale", column.scale);
  each("is_unsigned", column.is_unsigned);
  each("charset", column.charset);
  each("labels", column.labels);
  each("doubtful_labels", column.doubtful_labels);
  each("not_null", column.not_null);
  each("default_kind", column.default_kind);
  each("default", column.default_text);
  each("is_set_on_update", column.is_set_on_update);
  each("generated", column.generated);
  each("is_auto_increment", column.is_auto_increment);
  each("is_json", column.is_json);
}

void list_members(Is<DeclaredIndex::Part> auto& part, auto each) {
  each("column", part.column);
  each("prefix", part.prefix);
  each("is_descending", part.is_descending);
}

void list_members(Is<DeclaredIndex> auto& index, auto each) {
  each("name", index.name);
  each("kind", index.kind);
  each("parts", index.parts);
  each("is_implicit", index.is_implicit);
  each("is_hash", index.is_hash);
}

void list_members(Is<DeclaredTable> auto& table, auto each) {
  each("flavor", table.flavor);
  each("charset", table.charset);
  each("engine", table.engine);
  each("columns", table.columns);
  each("indexes", table.indexes);
  each("foreign_keys", table.foreign_keys);
  each("row_end", table.row_end);
  each("last_id", table.last_id);
  each("has_doubtful_keys", table.has_doubtful_keys);
  each("first_names", table.first_names);
}

// In the order of each enum.
std::vector<std::string_view> words_of(Flavor) { return {"mysql", "mariadb"}; }
std::vector<std::string_view> words_of(DeclaredColumn::Default) {
  return {"none", "literal", "now", "expression", "unknown"};
}
std::vector<std::string_view> words_of(DeclaredIndex::Kind) {
  return {"plain", "primary", "unique", "fulltext", "spatial"};
}

// A member that has its type's default value is left out.
template <typename Type>
json::value packed(const Type& value) {
  if constexpr (std::is_same_v<Type, ForeignKey>) {
    return key_to_json(value);
  } else if constexpr (std::is_enum_v<Type>) {
    return json::string{words_of(value).at(static_cast<std::size_t>(value))};
  } else if constexpr (std::is_aggregate_v<Type>) {
    json::object record;
    list_members(value, [&]<typename Member>(std::string_view name, const Member& own) {
      if (own != Member{}) record[name] = packed(own);
    });
    return record;
  } else if constexpr (requires { requires std::is_aggregate_v<typename Type::value_type>; }) {
    json::array list;
    for (const auto& item : value) list.push_back(packed(item));
    return list;
  } else {
    return json::value_from(value);
  }
}

template <typename Type>
void unpack(const json::value& from, Type& value) {
  if constexpr (std::is_same_v<Type, ForeignKey>) {
    value = key_from_json(from);
  } else if constexpr (std::is_enum_v<Type>) {
    const std::vector<std::string_view> words = words_of(value);
    const auto found = std::ranges::find(words, text_of(from));
    if (found == words.end()) throw Error{"unknown word in a definition"};
    value = static_cast<Type>(found - words.begin());
  } else if constexpr (std::is_aggregate_v<Type>) {
    list_members(value, [&](std::string_view name, auto& own) {
      if (const json::value* found = from.as_object().if_contains(name)) unpack(*found, own);
    });
  } else if constexpr (requires { requires std::is_aggregate_v<typename Type::value_type>; }) {
    for (const json::value& item : from.as_array()) unpack(item, value.emplace_back());
  } else {
    value = json::value_to<Type>(from);
  }
}

}  // namespace

json::value table_to_json(const TableDefinition& table) {
  json::array columns;
  for (const auto& column : table.columns) columns.push_back(column_to_json(column));
  return json::object{{"database", table.name.database},
                      {"table", table.name.table},
                      {"mariadb", table.flavor == Flavor::mariadb},
                      {"columns", std::move(columns)},
                      {"key", json::value_from(table.key)},
                      {"row_end", table.row_end},
                      {"hash_keys", table.hash_keys}};
}

TableDefinition table_from_json(const json::value& record) {
  TableDefinition table{
      .name = {member<std::string>(record, "database"), member<std::string>(record, "table")},
      .flavor = member<bool>(record, "mariadb") ? Flavor::mariadb : Flavor::mysql,
      .key = member<std::vector<std::size_t>>(record, "key"),
      .row_end = member<std::string>(record, "row_end"),
      .hash_keys = member<unsigned>(record, "hash_keys")};
  for (const json::value& column : record.at("columns").as_array()) {
    table.columns.push_back(column_from_json(column, table.flavor));
  }
  return table;
}

json::value key_to_json(const ForeignKey& key) {
  return json::object{{"name", key.name},
                      {"columns", json::value_from(key.columns)},
                      {"parent", to_json(key.parent)},
                      {"parent_columns", json::value_from(key.parent_columns)},
                      {"on_delete", rule_names.at(static_cast<std::size_t>(key.on_delete))},
                      {"on_update", rule_names.at(static_cast<std::size_t>(key.on_update))}};
}

ForeignKey key_from_json(const json::value& key) {
  return {.name = member<std::string>(key, "name"),
          .columns = member<std::vector<std::string>>(key, "columns"),
          .parent = table_of(key.at("parent")),
          .parent_columns = member<std::vector<std::string>>(key, "parent_columns"),
          .on_delete = rule_from_json(key, "on_delete"),
          .on_update = rule_from_json(key, "on_update")};
}

// Binary labels need not be UTF-8, so all are stored in hex.
json::value known_to_json(const TableName& name, const KnownTable& table,
                          const TableFilter& filter) {
  json::object record{{"table", to_json(name)}};
  if (!table.doubt.empty()) record["doubt"] = table.doubt;
  if (!table.declared()) return record;
  DeclaredTable declared = *table.declared();
  for (DeclaredColumn& column : declared.columns) {
    for (std::string& label : column.labels) label = to_hex(label);
    if (column.default_kind != DeclaredColumn::Default::expression &&
        filter.conceals(name, column.name))
      column.default_text.clear();
  }
  record["declared"] = packed(declared);
  if (table.is_followed) record["is_followed"] = true;
  return record;
}

KnownTable known_from_json(const json::value& record) {
  const json::object& members = record.as_object();
  KnownTable table{.is_followed = members.contains("is_followed"),
                   .doubt = members.contains("doubt") ? member<std::string>(record, "doubt") : ""};
  if (!members.contains("declared")) return table;
  auto declared = std::make_shared<DeclaredTable>();
  unpack(record.at("declared"), *declared);
  for (DeclaredColumn& column : declared->columns) {
    for (std::string& label : column.labels) label = from_hex(label).value();
  }
  table.definition = define_table(table_of(record.at("table")), std::move(declared));
  return table;
}

}  // namespace tailrace::mysql
