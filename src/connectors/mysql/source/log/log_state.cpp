#include "connectors/mysql/source/log/log_state.h"

#include <fmt/core.h>

#include <array>

#include "base/error.h"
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

// In the order of ForeignKey::Rule.
constexpr std::array<std::string_view, 3> rule_names{"none", "cascade", "set_null"};

ForeignKey::Rule rule_from_json(const json::value& key, std::string_view name) {
  const auto* found = std::ranges::find(rule_names, member<std::string>(key, name));
  if (found == rule_names.end()) throw Error{"unknown rule of a foreign key"};
  return static_cast<ForeignKey::Rule>(found - rule_names.begin());
}

json::value keys_to_json(const TableName& table, const TableKeys& known) {
  json::object record{{"table", to_json(table)}};
  if (!known.is_complete) record["is_partial"] = true;
  if (known.keys.empty()) return record;
  json::array& keys = record["keys"].emplace_array();
  for (const ForeignKey& key : known.keys) {
    keys.push_back(
        json::object{{"name", key.name},
                     {"columns", json::value_from(key.columns)},
                     {"parent", to_json(key.parent)},
                     {"parent_columns", json::value_from(key.parent_columns)},
                     {"on_delete", rule_names.at(static_cast<std::size_t>(key.on_delete))},
                     {"on_update", rule_names.at(static_cast<std::size_t>(key.on_update))}});
  }
  return record;
}

TableKeys keys_from_json(const json::value& record) {
  TableKeys known{.is_complete = !record.as_object().contains("is_partial")};
  const json::value* keys = record.as_object().if_contains("keys");
  if (keys == nullptr) return known;
  for (const json::value& key : keys->as_array()) {
    known.keys.push_back({.name = member<std::string>(key, "name"),
                          .columns = member<std::vector<std::string>>(key, "columns"),
                          .parent = table_of(key.at("parent")),
                          .parent_columns = member<std::vector<std::string>>(key, "parent_columns"),
                          .on_delete = rule_from_json(key, "on_delete"),
                          .on_update = rule_from_json(key, "on_update")});
  }
  return known;
}

std::string fact_key(std::string_view list, const TableName& table) {
  return fmt::format("{} {}", list, json::serialize(to_json(table)));
}

LogState state_of(const SourceCheckpoint& at) {
  if (at.details.empty()) return {};
  const json::value record = parse_json(at.details);
  LogState details{.server = member<std::string>(record, "server")};
  if (const json::value* file = record.as_object().if_contains("file")) {
    details.stamp = {member<std::string>(*file, "name"), member<std::uint32_t>(*file, "server_id"),
                     member<std::uint32_t>(*file, "created")};
  }
  if (record.as_object().contains("gtids")) {
    details.gtids = GtidSet::parse(member<std::string>(record, "gtids"));
  }
  if (record.as_object().contains("unfinished")) {
    details.unfinished = GtidSet::parse(member<std::string>(record, "unfinished"));
  }
  for (const auto& [key, text] : *at.tables) {
    const json::value fact = parse_json(text);
    if (key.starts_with("tables ")) {
      details.definitions.push_back(table_from_json(fact));
    } else {
      details.foreign_keys.emplace(table_of(fact.at("table")), keys_from_json(fact));
    }
  }
  if (record.as_object().contains("replicated")) {
    details.replicated = member<std::string>(record, "replicated");
  }
  return details;
}

}  // namespace

LogState LogState::of(const SourceCheckpoint& at) {
  return read("record of its source", [&] { return state_of(at); });
}

void KeptFacts::set_definition(const TableName& table, const TableDefinition* definition) {
  set(fact_key("tables", table),
      definition != nullptr ? json::serialize(table_to_json(*definition)) : "");
}

void KeptFacts::set_keys(const TableName& table, const TableKeys* keys) {
  set(fact_key("foreign_keys", table),
      keys != nullptr ? json::serialize(keys_to_json(table, *keys)) : "");
}

void KeptFacts::set(const std::string& key, std::string fact) {
  const auto found = facts_->find(key);
  if (found == facts_->end() ? fact.empty() : found->second == fact) return;
  if (std::exchange(is_shared_, false)) facts_ = std::make_shared<TableFacts>(*facts_);
  if (fact.empty()) {
    facts_->erase(key);
  } else {
    (*facts_)[key] = std::move(fact);
  }
}

std::string LogState::text() const {
  json::object record{{"server", server}};
  if (stamp) {
    record["file"] = {
        {"name", stamp->file}, {"server_id", stamp->server_id}, {"created", stamp->created}};
  }
  if (gtids) record["gtids"] = gtids->text();
  if (unfinished) record["unfinished"] = unfinished->text();
  record["tables"].emplace_array();
  if (replicated) record["replicated"] = *replicated;
  return json::serialize(record);
}

SourceCheckpoint BinlogSource::past_unrelayed(const SourceCheckpoint& at) {
  LogState details = LogState::of({.details = at.details});
  details.replicated.reset();
  return {at.position, details.text(), at.tables};
}

std::optional<SourceCheckpoint> BinlogSource::in_mode(const SourceCheckpoint& at,
                                                      CoordinateMode mode) {
  const Position& position = at.position;
  if (position.coordinate.mode() == mode) return at;
  if (mode != CoordinateMode::gtid || position != Position{position.coordinate})
    return std::nullopt;
  LogState details = LogState::of({.details = at.details});
  // A dump from the empty set would pass over transactions that have no GTID.
  if (!details.gtids || details.gtids->empty()) return std::nullopt;
  const Coordinate coordinate{*details.gtids};
  details.gtids.reset();
  details.stamp.reset();
  return SourceCheckpoint{{coordinate}, details.text(), at.tables};
}

}  // namespace tailrace::mysql
