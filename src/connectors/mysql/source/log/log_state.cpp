#include "connectors/mysql/source/log/log_state.h"

#include <fmt/core.h>

#include <array>
#include <boost/json.hpp>

#include "base/error.h"
#include "base/text/text.h"

namespace tailrace::mysql {
namespace {

namespace json = boost::json;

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

template <typename T>
T member(const json::value& object, std::string_view name) {
  return json::value_to<T>(object.at(name));
}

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

ColumnDefinition column_from_json(const json::value& stored, Flavor flavor) {
  const auto type_name = member<std::string>(stored, "type");
  const auto type =
      std::ranges::find_if(type_names, [&](auto& each) { return each.second == type_name; });
  const auto charset = Charset::named(member<std::string>(stored, "charset"), flavor);
  if (type == type_names.end() || !charset) throw Error{"unknown column type or charset"};
  ColumnDefinition definition{
      .column = {.name = member<std::string>(stored, "name"),
                 .type = type->first,
                 .charset = *charset,
                 .bits = member<unsigned>(stored, "bits")},
      .logged_as = FieldType{member<std::uint8_t>(stored, "logged_as")},
      .doubtful_labels = member<std::set<std::size_t>>(stored, "doubtful_labels")};
  for (const std::string& hex : member<std::vector<std::string>>(stored, "labels")) {
    const auto label = from_hex(hex);
    if (!label) throw Error{"malformed label"};
    definition.column.labels.push_back(*label);
  }
  return definition;
}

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

TableDefinition table_from_json(const json::value& stored) {
  TableDefinition table{
      .name = {member<std::string>(stored, "database"), member<std::string>(stored, "table")},
      .flavor = member<bool>(stored, "mariadb") ? Flavor::mariadb : Flavor::mysql,
      .key = member<std::vector<std::size_t>>(stored, "key"),
      .row_end = member<std::string>(stored, "row_end"),
      .hash_keys = member<unsigned>(stored, "hash_keys")};
  for (const json::value& column : stored.at("columns").as_array()) {
    table.columns.push_back(column_from_json(column, table.flavor));
  }
  return table;
}

// In the order of ForeignKey::Rule.
constexpr std::array<std::string_view, 3> rule_names{"none", "cascade", "set_null"};

ForeignKey::Rule rule_from_json(const json::value& key, std::string_view name) {
  const auto* found = std::ranges::find(rule_names, member<std::string>(key, name));
  if (found == rule_names.end()) throw Error{"unknown rule of a foreign key"};
  return static_cast<ForeignKey::Rule>(found - rule_names.begin());
}

json::value keys_to_json(const TableName& table, const TableKeys& known) {
  json::object stored{{"table", json::array{table.database, table.table}}};
  if (!known.is_complete) stored["is_partial"] = true;
  if (known.keys.empty()) return stored;
  json::array& keys = stored["keys"].emplace_array();
  for (const ForeignKey& key : known.keys) {
    keys.push_back(
        json::object{{"name", key.name},
                     {"columns", json::value_from(key.columns)},
                     {"parent", json::array{key.parent.database, key.parent.table}},
                     {"parent_columns", json::value_from(key.parent_columns)},
                     {"on_delete", rule_names.at(static_cast<std::size_t>(key.on_delete))},
                     {"on_update", rule_names.at(static_cast<std::size_t>(key.on_update))}});
  }
  return stored;
}

TableName name_from_json(const json::value& object, std::string_view name) {
  auto parts = member<std::vector<std::string>>(object, name);
  return {std::move(parts.at(0)), std::move(parts.at(1))};
}

TableKeys keys_from_json(const json::value& stored) {
  TableKeys known{.is_complete = !stored.as_object().contains("is_partial")};
  const json::value* keys = stored.as_object().if_contains("keys");
  if (keys == nullptr) return known;
  for (const json::value& key : keys->as_array()) {
    known.keys.push_back({.name = member<std::string>(key, "name"),
                          .columns = member<std::vector<std::string>>(key, "columns"),
                          .parent = name_from_json(key, "parent"),
                          .parent_columns = member<std::vector<std::string>>(key, "parent_columns"),
                          .on_delete = rule_from_json(key, "on_delete"),
                          .on_update = rule_from_json(key, "on_update")});
  }
  return known;
}

}  // namespace

LogState LogState::parse(const std::string& text) try {
  if (text.empty()) return {};
  const json::value stored = json::parse(text);
  LogState details{.server = member<std::string>(stored, "server")};
  if (const json::value* file = stored.as_object().if_contains("file")) {
    details.stamp = {member<std::string>(*file, "name"), member<std::uint32_t>(*file, "server_id"),
                     member<std::uint32_t>(*file, "created")};
  }
  if (stored.as_object().contains("gtids")) {
    details.gtids = GtidSet::parse(member<std::string>(stored, "gtids"));
  }
  if (stored.as_object().contains("unfinished")) {
    details.unfinished = GtidSet::parse(member<std::string>(stored, "unfinished"));
  }
  for (const json::value& table : stored.at("tables").as_array()) {
    details.definitions.push_back(table_from_json(table));
  }
  if (const json::value* tables = stored.as_object().if_contains("foreign_keys")) {
    for (const json::value& table : tables->as_array()) {
      details.foreign_keys.emplace(name_from_json(table, "table"), keys_from_json(table));
    }
  }
  if (stored.as_object().contains("replicated")) {
    details.replicated = member<std::string>(stored, "replicated");
  }
  return details;
} catch (const std::exception& error) {
  throw Error{fmt::format("the checkpoint's record of its source is corrupt: {}", error.what()),
              Fix{"restore the store from a copy"}};
}

std::string LogState::text() const {
  json::object stored{{"server", server}};
  if (stamp) {
    stored["file"] = {
        {"name", stamp->file}, {"server_id", stamp->server_id}, {"created", stamp->created}};
  }
  if (gtids) stored["gtids"] = gtids->text();
  if (unfinished) stored["unfinished"] = unfinished->text();
  json::array& tables = stored["tables"].emplace_array();
  for (const auto& definition : definitions) tables.push_back(table_to_json(definition));
  json::array& keys = stored["foreign_keys"].emplace_array();
  for (const auto& [table, known] : foreign_keys) keys.push_back(keys_to_json(table, known));
  if (replicated) stored["replicated"] = *replicated;
  return json::serialize(stored);
}

SourceCheckpoint BinlogSource::past_unrelayed(const SourceCheckpoint& at) {
  LogState details = LogState::parse(at.details);
  details.replicated.reset();
  return {at.position, details.text()};
}

std::optional<SourceCheckpoint> BinlogSource::in_mode(const SourceCheckpoint& at,
                                                      CoordinateMode mode) {
  const Position& position = at.position;
  if (position.coordinate.mode() == mode) return at;
  if (mode != CoordinateMode::gtid || position != Position{position.coordinate})
    return std::nullopt;
  LogState details = LogState::parse(at.details);
  // A dump from the empty set would pass over transactions that have no GTID.
  if (!details.gtids || details.gtids->empty()) return std::nullopt;
  const Coordinate coordinate{*details.gtids};
  details.gtids.reset();
  details.stamp.reset();
  return SourceCheckpoint{{coordinate}, details.text()};
}

}  // namespace tailrace::mysql
