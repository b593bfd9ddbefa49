#include "source/log/bookmark_details.h"

#include <fmt/core.h>

#include <boost/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace tailrace {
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

json::value column_to_json(const binlog::ColumnDefinition& definition) {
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

binlog::ColumnDefinition column_from_json(const json::value& stored, Flavor flavor) {
  const auto type_name = member<std::string>(stored, "type");
  const auto type =
      std::ranges::find_if(type_names, [&](auto& each) { return each.second == type_name; });
  const auto charset = Charset::named(member<std::string>(stored, "charset"), flavor);
  if (type == type_names.end() || !charset) throw Error{"unknown column type or charset"};
  binlog::ColumnDefinition definition{
      .column = {.name = member<std::string>(stored, "name"),
                 .type = type->first,
                 .charset = *charset,
                 .bits = member<unsigned>(stored, "bits")},
      .logged_as = binlog::FieldType{member<std::uint8_t>(stored, "logged_as")},
      .doubtful_labels = member<std::set<std::size_t>>(stored, "doubtful_labels")};
  for (const std::string& hex : member<std::vector<std::string>>(stored, "labels")) {
    const auto label = from_hex(hex);
    if (!label) throw Error{"malformed label"};
    definition.column.labels.push_back(*label);
  }
  return definition;
}

json::value table_to_json(const binlog::TableDefinition& table) {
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

binlog::TableDefinition table_from_json(const json::value& stored) {
  binlog::TableDefinition table{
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

}  // namespace

BookmarkDetails BookmarkDetails::parse(const std::string& text) try {
  if (text.empty()) return {};
  const json::value stored = json::parse(text);
  BookmarkDetails details{.server = member<std::string>(stored, "server")};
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
  return details;
} catch (const std::exception& error) {
  throw Error{fmt::format("the checkpoint's record of its source is corrupt: {}", error.what()),
              Fix{"restore the store from a copy"}};
}

std::string BookmarkDetails::text() const {
  json::object stored{{"server", server}};
  if (stamp) {
    stored["file"] = {
        {"name", stamp->file}, {"server_id", stamp->server_id}, {"created", stamp->created}};
  }
  if (gtids) stored["gtids"] = gtids->text();
  if (unfinished) stored["unfinished"] = unfinished->text();
  json::array& tables = stored["tables"].emplace_array();
  for (const auto& definition : definitions) tables.push_back(table_to_json(definition));
  return json::serialize(stored);
}

std::optional<Bookmark> by_gtids(const Bookmark& bookmark) {
  const Position& position = bookmark.position;
  if (position.coordinate.mode() == CoordinateMode::gtid) return bookmark;
  if (position != Position{position.coordinate}) return std::nullopt;
  BookmarkDetails details = BookmarkDetails::parse(bookmark.details);
  // A dump from the empty set would pass over transactions that have no GTID.
  if (!details.gtids || details.gtids->empty()) return std::nullopt;
  const Coordinate coordinate{*details.gtids};
  details.gtids.reset();
  details.stamp.reset();
  return Bookmark{{coordinate}, details.text()};
}

}  // namespace tailrace
