#include "connectors/mysql/source/log/log_state.h"

#include <fmt/core.h>

#include <array>

#include "base/error.h"
#include "base/text/text.h"
#include "connectors/mysql/source/schema/stored_tables.h"
#include "feed/checkpoint/stored_record.h"

namespace tailrace::mysql {
namespace {

using namespace stored;

json::value keys_to_json(const TableName& table, const TableKeys& known) {
  json::object record{{"table", to_json(table)}};
  if (!known.is_complete) record["is_partial"] = true;
  if (known.keys.empty()) return record;
  json::array& keys = record["keys"].emplace_array();
  for (const ForeignKey& key : known.keys) {
    keys.push_back(key_to_json(key));
  }
  return record;
}

TableKeys keys_from_json(const json::value& record) {
  TableKeys known{.is_complete = !record.as_object().contains("is_partial")};
  const json::value* keys = record.as_object().if_contains("keys");
  if (keys == nullptr) return known;
  for (const json::value& key : keys->as_array()) {
    known.keys.push_back(key_from_json(key));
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
      const TableDefinition table = table_from_json(fact);
      details.known.tables[table.name] = {table};
    } else if (key.starts_with("definitions ")) {
      details.known.tables[table_of(fact.at("table"))] = known_from_json(fact);
    } else if (key.starts_with("databases ")) {
      details.known.charsets[member<std::string>(fact, "name")] =
          member<std::string>(fact, "charset");
    } else if (key.starts_with("listed ")) {
      details.listed_filter = member<std::string>(fact, "filter");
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

void KeptFacts::set_table(const TableName& name, const KnownTable* table,
                          const TableFilter& filter) {
  const bool is_undeclared = table != nullptr && table->definition && !table->declared();
  set(fact_key("tables", name),
      is_undeclared ? json::serialize(table_to_json(*table->definition)) : "");
  set(fact_key("definitions", name), table != nullptr && !is_undeclared
                                         ? json::serialize(known_to_json(name, *table, filter))
                                         : "");
}

void KeptFacts::set_charset(const std::string& database, const std::string& charset) {
  set("databases " + database,
      charset.empty() ? ""
                      : json::serialize(json::object{{"name", database}, {"charset", charset}}));
}

void KeptFacts::set_listed(const std::string& filter) {
  set("listed tables", json::serialize(json::object{{"filter", filter}}));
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
