#include "feed/checkpoint/checkpoint.h"

#include <algorithm>
#include <utility>

#include "base/text/text.h"
#include "feed/checkpoint/stored_record.h"

namespace tailrace {
namespace {

using namespace stored;

json::object scan_to_json(const TableScan& scan) {
  json::object record{{"table", to_json(scan.table)},  {"estimated_rows", scan.estimated_rows},
                      {"is_rescan", scan.is_rescan},   {"begun", scan.begun},
                      {"cursor", to_hex(scan.cursor)}, {"rows", scan.rows}};
  if (scan.skips_refused) record["skips_refused"] = true;
  return record;
}

TableScan scan_of(const json::value& scan) {
  return {.table = table_of(scan.at("table")),
          .estimated_rows = scan.at("estimated_rows").to_number<std::uint64_t>(),
          .is_rescan = scan.at("is_rescan").as_bool(),
          .begun = scan.at("begun").as_bool(),
          .cursor = from_hex(text_of(scan.at("cursor"))).value(),
          .rows = scan.at("rows").to_number<std::uint64_t>(),
          .skips_refused = scan.as_object().contains("skips_refused")};
}

json::object topic_to_json(const TopicState& topic) {
  return {{"owner", topic.owner ? to_json(*topic.owner) : nullptr},
          {"version", topic.version},
          {"columns", topic.columns_digest}};
}

TopicState topic_of(const json::value& topic) {
  const json::value& owner = topic.at("owner");
  return {.owner = owner.is_null() ? std::nullopt : std::optional{table_of(owner)},
          .version = topic.at("version").to_number<std::uint32_t>(),
          .columns_digest = topic.at("columns").to_number<std::uint64_t>()};
}

json::object guarded_to_json(const TableName& table, const GuardedTable& guarded) {
  return {{"table", to_json(table)},
          {"excluded", json::value_from(guarded.excluded)},
          {"sent", json::value_from(guarded.sent)},
          {"is_dropped", guarded.is_dropped},
          {"is_accepted", guarded.is_accepted},
          {"is_new", guarded.is_new}};
}

GuardedTable guarded_of(const json::value& guarded) {
  return {.excluded = json::value_to<std::set<std::string>>(guarded.at("excluded")),
          .sent = json::value_to<std::set<std::string>>(guarded.at("sent")),
          .is_dropped = guarded.at("is_dropped").as_bool(),
          .is_accepted = guarded.at("is_accepted").as_bool(),
          .is_new = guarded.at("is_new").as_bool()};
}

Timestamp timestamp_of(const json::value& text) { return Timestamp::parse(text_of(text)).value(); }

Checkpoint checkpoint_of(const json::object& record) {
  Checkpoint checkpoint{.clock = timestamp_of(record.at("clock")),
                        .in_transaction = record.at("in_transaction").as_bool(),
                        .awaits_full_rescan = record.at("awaits_full_rescan").as_bool()};
  if (const json::value* position = record.if_contains("position")) {
    checkpoint.source = {Position::parse(text_of(*position)), text_of(record.at("source"))};
  }
  if (const json::value* resolved = record.if_contains("resolved")) {
    const json::value* own_details = resolved->as_object().if_contains("source");
    checkpoint.resolved = {timestamp_of(resolved->at("time")),
                           {Position::parse(text_of(resolved->at("position"))),
                            text_of(own_details != nullptr ? *own_details : record.at("source"))}};
  }
  if (const json::value* end = record.if_contains("end_time")) {
    checkpoint.end_time = WallTime{Duration{end->as_int64()}};
  }
  for (const json::value& table : record.at("excused").as_array()) {
    checkpoint.skipped.insert(table_of(table));
  }
  for (const json::value& scan : record.at("scans").as_array()) {
    checkpoint.scans.push_back(scan_of(scan));
  }
  for (const auto& topic : record.at("topics").as_object()) {
    checkpoint.topics.emplace(topic.key(), topic_of(topic.value()));
  }
  if (const json::value* tables = record.if_contains("guarded")) {
    for (const json::value& table : tables->as_array()) {
      checkpoint.guarded.emplace(table_of(table.at("table")), guarded_of(table));
    }
  }
  return checkpoint;
}

}  // namespace

Checkpoint Checkpoint::parse(Bytes bytes) {
  return stored::parse("checkpoint", bytes, checkpoint_of);
}

std::string Checkpoint::bytes() const {
  json::object record{{"version", format_version},
                      {"clock", clock.text()},
                      {"in_transaction", in_transaction},
                      {"awaits_full_rescan", awaits_full_rescan}};
  if (source) {
    record["position"] = source->position.text();
    record["source"] = source->details;
  }
  if (resolved) {
    const auto& [position, details] = resolved->source;
    json::object last{{"time", resolved->time.text()}, {"position", position.text()}};
    if (details != source.value().details) last["source"] = details;
    record["resolved"] = std::move(last);
  }
  if (end_time) record["end_time"] = end_time->time_since_epoch().count();
  json::array& excused_list = record["excused"].emplace_array();
  for (const TableName& table : skipped) excused_list.push_back(to_json(table));
  json::array& scan_list = record["scans"].emplace_array();
  for (const TableScan& scan : scans) scan_list.push_back(scan_to_json(scan));
  json::object& topic_list = record["topics"].emplace_object();
  for (const auto& [name, topic] : topics) topic_list[name] = topic_to_json(topic);
  if (!guarded.empty()) {
    json::array& guarded_list = record["guarded"].emplace_array();
    for (const auto& [table, columns] : guarded)
      guarded_list.push_back(guarded_to_json(table, columns));
  }
  return json::serialize(record);
}

std::optional<SourceCheckpoint> Checkpoint::source_at(Timestamp time) const {
  if (resolved && resolved->time == time) return resolved->source;
  if (source && clock == time && source->position.delivered.changes == 0) return source;
  return std::nullopt;
}

void Checkpoint::schedule(TableScan scan) {
  std::erase_if(scans, [&](const TableScan& other) { return other.table == scan.table; });
  scans.push_back(std::move(scan));
}

}  // namespace tailrace
