#include "feed/checkpoint/checkpoint.h"

#include <algorithm>
#include <utility>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "feed/checkpoint/stored_record.h"

namespace tailrace {
namespace {

using namespace stored;

// Up to this size a checkpoint is one record of version 1, which every release can read.
constexpr std::size_t small_checkpoint_bytes = 4 << 10;
constexpr int version_with_parts = 2;
// With or without parts. An earlier program would send the rows of the index's own scans, and
// lose dead letters.
constexpr int version_with_index = 3;

json::object scan_to_json(const TableScan& scan) {
  json::object record{{"table", to_json(scan.table)},  {"estimated_rows", scan.estimated_rows},
                      {"is_rescan", scan.is_rescan},   {"begun", scan.begun},
                      {"cursor", to_hex(scan.cursor)}, {"rows", scan.rows}};
  if (scan.skips_refused) record["skips_refused"] = true;
  if (scan.is_snapshot) record["is_snapshot"] = true;
  if (!scan.delivers())
    record[scan.purpose == TableScan::Purpose::repair ? "repairs" : "fills"] = true;
  if (scan.owes_end) record["owes_end"] = true;
  return record;
}

TableScan scan_of(const json::value& scan) {
  return {.table = table_of(scan.at("table")),
          .estimated_rows = member<std::uint64_t>(scan, "estimated_rows"),
          .is_rescan = scan.at("is_rescan").as_bool(),
          .begun = scan.at("begun").as_bool(),
          .cursor = from_hex(text_of(scan.at("cursor"))).value(),
          .rows = member<std::uint64_t>(scan, "rows"),
          .skips_refused = scan.as_object().contains("skips_refused"),
          .is_snapshot = scan.as_object().contains("is_snapshot"),
          .purpose = scan.as_object().contains("repairs") ? TableScan::Purpose::repair
                     : scan.as_object().contains("fills") ? TableScan::Purpose::fill
                                                          : TableScan::Purpose::deliver,
          .owes_end = scan.as_object().contains("owes_end")};
}

json::object topic_to_json(const TopicState& topic) {
  json::object record{{"owner", to_json(topic.owner)},
                      {"version", topic.version},
                      {"columns", topic.columns_digest}};
  if (topic.is_unscanned) record["is_unscanned"] = true;
  return record;
}

void read_topic(Checkpoint& state, const std::string& name, const json::value& topic) {
  const auto version = member<std::uint32_t>(topic, "version");
  // Release 52203d1 kept the topics of dropped tables.
  if (topic.at("owner").is_null()) {
    state.first_version = std::max(state.first_version, version + 1);
  } else {
    state.topics.edit(name) = {table_of(topic.at("owner")), version,
                               member<std::uint64_t>(topic, "columns"),
                               topic.as_object().contains("is_unscanned")};
  }
}

json::object routed_to_json(const TopicState& topic) {
  return {{"version", topic.version}, {"columns", topic.columns_digest}};
}

TopicState routed_of(const json::value& topic) {
  return {{}, member<std::uint32_t>(topic, "version"), member<std::uint64_t>(topic, "columns")};
}

void write_routing(json::object& record, const Checkpoint& state) {
  if (const auto& open = state.open_transaction; open && state.in_transaction) {
    record["transaction"] =
        json::object{{"rows", json::value_from(open->rows)}, {"is_partial", open->is_partial}};
  }
  if (state.renamed_columns.names.empty()) return;
  json::array& renamed = record["renamed_columns"].emplace_array();
  for (const auto& [key, names] : state.renamed_columns.names) {
    renamed.push_back(json::object{
        {"table", to_json(key.first)}, {"given", key.second}, {"names", json::value_from(names)}});
  }
}

void read_routing(const json::object& record, Checkpoint& state) {
  if (const json::value* open = record.if_contains("transaction")) {
    state.open_transaction =
        OpenTransaction{"", member<std::map<std::string, std::uint64_t>>(*open, "rows"),
                        open->at("is_partial").as_bool()};
  }
  if (const json::value* topics = record.if_contains("routed")) {
    for (const auto& topic : topics->as_object())
      state.routed_topics.edit(topic.key()) = routed_of(topic.value());
  }
  if (!record.contains("renamed_columns")) return;
  for (const json::value& column : record.at("renamed_columns").as_array()) {
    state.renamed_columns.names[{table_of(column.at("table")), text_of(column.at("given"))}] =
        member<std::vector<std::string>>(column, "names");
  }
}

json::object guarded_to_json(const TableName& table, const GuardedTable& guarded) {
  json::object record{{"table", to_json(table)},
                      {"excluded", json::value_from(guarded.excluded)},
                      {"sent", json::value_from(guarded.sent)},
                      {"is_dropped", guarded.is_dropped},
                      {"is_accepted", guarded.is_accepted},
                      {"is_new", guarded.is_new}};
  if (guarded.is_replaced) record["is_replaced"] = true;
  if (guarded.former_tables.empty() && guarded.former_columns.empty()) return record;
  record["former_columns"] = json::value_from(guarded.former_columns);
  json::array& tables = record["former_tables"].emplace_array();
  for (const TableName& former : guarded.former_tables) tables.push_back(to_json(former));
  return record;
}

GuardedTable guarded_of(const json::value& guarded) {
  GuardedTable table{.excluded = member<std::set<std::string>>(guarded, "excluded"),
                     .sent = member<std::set<std::string>>(guarded, "sent"),
                     .is_dropped = guarded.at("is_dropped").as_bool(),
                     .is_accepted = guarded.at("is_accepted").as_bool(),
                     .is_new = guarded.at("is_new").as_bool(),
                     .is_replaced = guarded.as_object().contains("is_replaced")};
  if (!guarded.as_object().contains("former_tables")) return table;
  table.former_columns = member<std::map<std::string, std::string>>(guarded, "former_columns");
  for (const json::value& former : guarded.at("former_tables").as_array())
    table.former_tables.insert(table_of(former));
  return table;
}

json::object selected_to_json(const TableName& table, const SelectedTable& selected) {
  json::object columns;
  for (const auto& [name, traits] : selected.traits) {
    json::object& column = columns[name].emplace_object();
    if (!traits.collation.empty()) column["collation"] = traits.collation;
    if (traits.fixed_scale) column["scale"] = *traits.fixed_scale;
    if (traits.is_zerofill) column["is_zerofill"] = true;
  }
  return {{"table", to_json(table)}, {"digest", selected.digest}, {"columns", columns}};
}

SelectedTable selected_of(const json::value& selected) {
  SelectedTable table{member<std::uint64_t>(selected, "digest")};
  for (const auto& column : selected.at("columns").as_object()) {
    const json::object& given = column.value().as_object();
    ColumnTraits& traits = table.traits[column.key()];
    if (given.contains("collation")) traits.collation = text_of(given.at("collation"));
    if (given.contains("scale")) traits.fixed_scale = given.at("scale").to_number<unsigned>();
    traits.is_zerofill = given.contains("is_zerofill");
  }
  return table;
}

Timestamp timestamp_of(const json::value& text) { return Timestamp::parse(text_of(text)).value(); }

// In a record of version 1, the facts stand in the lists of the source's details.
std::string details_with_facts(const SourceCheckpoint& source) {
  if (source.tables->empty()) return source.details;
  json::object details = parse_json(source.details).as_object();
  for (const auto& [key, fact] : *source.tables) {
    json::value& list = details[cut(key, ' ').before];
    (list.is_null() ? list.emplace_array() : list.as_array()).push_back(parse_json(fact));
  }
  return json::serialize(details);
}

SourceCheckpoint source_of(const json::value& position, const json::value& text, TableFacts facts) {
  SourceCheckpoint source{Position::parse(text_of(position))};
  if (!text_of(text).empty()) {
    json::object details = parse_json(text_of(text)).as_object();
    for (auto& list : details) {
      if (!list.value().is_array()) continue;
      for (const json::value& fact : std::exchange(list.value().as_array(), {})) {
        facts.emplace(fmt::format("{} {:09}", std::string_view{list.key()}, facts.size()),
                      json::serialize(fact));
      }
    }
    source.details = json::serialize(details);
  }
  source.tables = std::make_shared<const TableFacts>(std::move(facts));
  return source;
}

Checkpoint checkpoint_of(const json::object& record, const CheckpointParts& parts) {
  Checkpoint state{.clock = timestamp_of(record.at("clock")),
                   .in_transaction = record.at("in_transaction").as_bool(),
                   .awaits_full_rescan = record.at("awaits_full_rescan").as_bool(),
                   .backfills = record.contains("backfills")};
  if (const json::value* hashes = record.if_contains("dropped"))
    state.dropped = {from_hex(text_of(*hashes)).value()};
  if (record.contains("first_version"))
    state.first_version = record.at("first_version").to_number<std::uint32_t>();
  if (const json::value* end = record.if_contains("end_time")) {
    state.end_time = WallTime{Duration{end->as_int64()}};
  }
  for (const json::value& table : record.at("excused").as_array())
    state.skipped.insert(table_of(table));
  read_routing(record, state);
  if (const json::value* index = record.if_contains("index")) state.index = IndexState::of(*index);
  if (const json::value* letters = record.if_contains("dead_letters"))
    state.pending_letters =
        PendingLetters{text_of(letters->at("place")), text_of(letters->at("notes"))};
  if (const json::value* check = record.if_contains("hash_key_check"))
    state.hash_key_check = text_of(*check);

  std::map<std::string_view, TableFacts> facts{{"source", {}}, {"resolved", {}}};
  const auto read_entry = [&](const std::string& key, const json::value& entry) {
    const auto [section, rest] = cut(key, ' ');
    const std::string name{rest.value()};
    if (section == "scan") {
      state.scans.edit(parse_number<std::uint64_t>(name).value()) = scan_of(entry);
    } else if (section == "topic") {
      read_topic(state, name, entry);
    } else if (section == "routed") {
      state.routed_topics.edit(name) = routed_of(entry);
    } else if (section == "selected") {
      state.selected.edit(table_of(entry.at("table"))) = selected_of(entry);
    } else if (section == "guarded") {
      state.guarded.edit(table_of(entry.at("table"))) = guarded_of(entry);
    } else {
      facts.at(section).emplace(name, json::serialize(entry));
    }
  };
  if (const json::value* page = record.if_contains("last_page")) {
    state.written.journal = {text_of(*page), parts, read_entry};
  } else {
    for (const json::value& scan : record.at("scans").as_array()) state.add_scan(scan_of(scan));
    for (const auto& topic : record.at("topics").as_object())
      read_topic(state, topic.key(), topic.value());
    for (const std::string section : {"guarded", "selected"}) {
      if (!record.contains(section)) continue;
      for (const json::value& table : record.at(section).as_array())
        read_entry(section + " ", table);
    }
  }

  if (const json::value* position = record.if_contains("position")) {
    state.source = source_of(*position, record.at("source"), std::move(facts["source"]));
    state.written.source_facts = state.source->tables;
  }
  if (const json::value* resolved = record.if_contains("resolved")) {
    const json::value* details = resolved->as_object().if_contains("source");
    state.resolved = {
        timestamp_of(resolved->at("time")),
        source_of(resolved->at("position"), details != nullptr ? *details : record.at("source"),
                  std::move(facts["resolved"]))};
    state.written.resolved_facts = state.resolved->source.tables;
  }
  return state;
}

// The record without its entries for each table. `details_of` serializes a SourceCheckpoint.
json::object record_of(const Checkpoint& state, int version, auto details_of) {
  if (state.has_index() || state.pending_letters) version = version_with_index;
  json::object record{{"version", version},
                      {"clock", state.clock.text()},
                      {"in_transaction", state.in_transaction},
                      {"awaits_full_rescan", state.awaits_full_rescan}};
  if (state.source) {
    record["position"] = state.source->position.text();
    record["source"] = details_of(*state.source);
  }
  if (const auto& resolved = state.resolved) {
    json::object last{{"time", resolved->time.text()},
                      {"position", resolved->source.position.text()}};
    const std::string& details = details_of(resolved->source);
    if (details != text_of(record.at("source"))) last["source"] = details;
    record["resolved"] = std::move(last);
  }
  if (state.end_time) record["end_time"] = state.end_time->time_since_epoch().count();
  if (state.backfills) record["backfills"] = true;
  if (!state.dropped.hashes.empty()) record["dropped"] = to_hex(state.dropped.hashes);
  if (state.first_version != 1) record["first_version"] = state.first_version;
  write_routing(record, state);
  if (state.index) record["index"] = state.index->to_json();
  if (const auto& letters = state.pending_letters)
    record["dead_letters"] = json::object{{"place", letters->place}, {"notes", letters->notes}};
  if (!state.hash_key_check.empty()) record["hash_key_check"] = state.hash_key_check;
  // `skipped` is stored under its name in release 52203d1.
  json::array& skipped = record["excused"].emplace_array();
  for (const TableName& table : state.skipped) skipped.push_back(to_json(table));
  return record;
}

std::string whole_record(const Checkpoint& state) {
  json::object record = record_of(state, format_version, details_with_facts);
  json::array& scans = record["scans"].emplace_array();
  for (const auto& [number, scan] : state.scans) scans.push_back(scan_to_json(scan));
  json::object& topics = record["topics"].emplace_object();
  for (const auto& [name, topic] : state.topics) topics[name] = topic_to_json(topic);
  if (!state.routed_topics.empty()) {
    json::object& routed = record["routed"].emplace_object();
    for (const auto& [name, topic] : state.routed_topics) routed[name] = routed_to_json(topic);
  }
  if (!state.selected.empty()) {
    json::array& selected = record["selected"].emplace_array();
    for (const auto& [table, each] : state.selected)
      selected.push_back(selected_to_json(table, each));
  }
  if (!state.guarded.empty()) {
    json::array& guarded = record["guarded"].emplace_array();
    for (const auto& [table, columns] : state.guarded)
      guarded.push_back(guarded_to_json(table, columns));
  }
  return json::serialize(record);
}

// A new journal gets every entry, and any other only the changed ones.
void write_section(Journal& journal, auto& map, auto key_of, auto entry_of) {
  auto changed = map.take_changed();
  if (!journal.is_in_use()) {
    for (const auto& entry : map) changed.insert(entry.first);
  }
  for (const auto& key : changed) {
    map.contains(key) ? journal.set(key_of(key), entry_of(key, map.at(key)))
                      : journal.erase(key_of(key));
  }
}

void write_facts(Journal& journal, const std::string& section,
                 std::shared_ptr<const TableFacts>& written, const SourceCheckpoint* source) {
  const auto facts = source != nullptr ? source->tables : SourceCheckpoint::no_facts();
  if (!journal.is_in_use()) written = SourceCheckpoint::no_facts();
  if (facts == written) return;
  for (const auto& [key, fact] : *written) {
    if (!facts->contains(key)) journal.erase(section + key);
  }
  for (const auto& [key, fact] : *facts) {
    const auto old = written->find(key);
    if (old == written->end() || old->second != fact)
      journal.set(section + key, parse_json(fact).as_object());
  }
  written = facts;
}

}  // namespace

Checkpoint Checkpoint::parse(const StoredCheckpoint& stored) {
  const auto take_apart = [&](const json::object& record) {
    return stored.parts ? checkpoint_of(record, *stored.parts) : checkpoint_of(record, {});
  };
  return stored::parse("checkpoint", stored.record, take_apart, version_with_index);
}

StoredCheckpoint Checkpoint::store(const std::function<bool()>& takes_parts) {
  Journal& journal = written.journal;
  std::string whole = journal.is_in_use() ? "" : whole_record(*this);
  if ((!journal.is_in_use() && whole.size() <= small_checkpoint_bytes) || !takes_parts()) {
    std::ignore =
        std::tuple{scans.take_changed(), topics.take_changed(), routed_topics.take_changed(),
                   guarded.take_changed(), selected.take_changed()};
    journal = {};
    return {whole.empty() ? whole_record(*this) : std::move(whole)};
  }

  write_section(
      journal, scans, [](std::uint64_t number) { return fmt::format("scan {}", number); },
      [](std::uint64_t, const TableScan& scan) { return scan_to_json(scan); });
  write_section(
      journal, topics, [](const std::string& name) { return "topic " + name; },
      [](const std::string&, const TopicState& topic) { return topic_to_json(topic); });
  write_section(
      journal, routed_topics, [](const std::string& name) { return "routed " + name; },
      [](const std::string&, const TopicState& topic) { return routed_to_json(topic); });
  write_section(
      journal, guarded,
      [](const TableName& table) { return "guarded " + json::serialize(to_json(table)); },
      guarded_to_json);
  write_section(
      journal, selected,
      [](const TableName& table) { return "selected " + json::serialize(to_json(table)); },
      selected_to_json);
  write_facts(journal, "source ", written.source_facts, source ? &*source : nullptr);
  write_facts(journal, "resolved ", written.resolved_facts, resolved ? &resolved->source : nullptr);

  json::object record =
      record_of(*this, version_with_parts, std::mem_fn(&SourceCheckpoint::details));
  record["scans"] = scans.size();
  record["last_page"] = journal.seal();
  return {json::serialize(record), journal.parts()};
}

std::optional<SourceCheckpoint> Checkpoint::source_at(Timestamp time) const {
  if (resolved && resolved->time == time) return resolved->source;
  if (source && clock == time && source->position.delivered.changes == 0) return source;
  return std::nullopt;
}

// A table that has a scan for the index is in its files.
bool Checkpoint::has_index() const {
  return index &&
         (!index->files.empty() || !index->doubted.empty() || index->reads != IndexState::Reads{});
}

bool Checkpoint::is_scanning() const {
  return std::ranges::any_of(
      scans, [](const auto& scan) { return scan.second.purpose != TableScan::Purpose::fill; });
}

void Checkpoint::add_scan(TableScan scan) {
  scans.edit(scans.empty() ? 1 : std::prev(scans.end())->first + 1) = std::move(scan);
}

void Checkpoint::schedule(TableScan scan) {
  scans.erase_if([&](std::uint64_t, const TableScan& other) {
    scan.is_rescan |= (other.is_rescan || other.owes_end) && other.table == scan.table;
    return other.table == scan.table;
  });
  add_scan(std::move(scan));
}

}  // namespace tailrace
