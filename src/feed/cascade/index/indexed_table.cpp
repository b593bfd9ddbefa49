#include "feed/cascade/index/indexed_table.h"

#include <algorithm>

#include "base/text/text.h"
#include "change/table_filter.h"
#include "feed/checkpoint/stored_record.h"

namespace tailrace {
namespace {

constexpr std::pair<std::string_view, bool IndexedTable::*> table_flags[] = {
    {"is_due_to_ddl", &IndexedTable::is_due_to_ddl},
    {"keeps_rows", &IndexedTable::keeps_rows},
    {"has_current_rows", &IndexedTable::has_current_rows},
    {"is_covering", &IndexedTable::is_covering},
    {"is_whole", &IndexedTable::is_whole},
    {"was_whole", &IndexedTable::was_whole},
    {"lacks_values", &IndexedTable::lacks_values},
    {"must_compare", &IndexedTable::must_compare},
    {"scan_covers", &IndexedTable::scan_covers},
    {"scan_is_clean", &IndexedTable::scan_is_clean}};

}  // namespace

std::optional<std::size_t> IndexedTable::slot_of(std::string_view column) const {
  const auto found = std::ranges::find(slots, fold_case(column), &Slot::column);
  if (found == slots.end()) return std::nullopt;
  return found - slots.begin();
}

const IndexedTable::Link* IndexedTable::link_on(const std::vector<std::string>& columns) const {
  const auto column_of = [&](std::size_t slot) -> const std::string& { return slots[slot].column; };
  const auto found = std::ranges::find_if(links, [&](const Link& link) {
    return std::ranges::equal(link.slots, columns, {}, column_of, fold_case);
  });
  return found == links.end() ? nullptr : &*found;
}

bool IndexedTable::Link::has_text() const {
  return !std::ranges::all_of(collations, &std::string::empty);
}

void IndexedTable::cover() {
  is_covering = true;
  for (Link& link : links) link.is_known = true;
}

void IndexedTable::lack_values() {
  lacks_values = true;
  scan_covers = false;
}

void IndexedTable::retire(std::size_t slot) {
  slots[slot].column.clear();
  std::erase_if(links, [&](const Link& link) { return std::ranges::count(link.slots, slot) != 0; });
  is_lost |= key.empty() || std::ranges::count(key, slot) != 0;
}

void IndexedTable::convert(std::size_t slot) {
  slots.push_back({slots[slot].column, "utf8", "", slot});
  retire(slot);
}

IndexedTable IndexedTable::parse(Bytes bytes) {
  using namespace stored;
  return stored::parse("index of cascades", bytes, [](const json::value& record) {
    IndexedTable table{.space = member<std::uint64_t>(record, "space"),
                       .key = member<std::vector<std::size_t>>(record, "key"),
                       .generation = member<std::uint64_t>(record, "generation"),
                       .scans_begun = member<std::uint64_t>(record, "scans_begun")};
    for (const auto& [name, flag] : table_flags) table.*flag = member<bool>(record, name);
    for (const json::value& slot : record.at("slots").as_array()) {
      table.slots.push_back(
          {text_of(slot.at(0)), text_of(slot.at(1)), from_hex(text_of(slot.at(2))).value()});
      if (slot.as_array().size() > 3)
        table.slots.back().converted_from = slot.at(3).to_number<std::size_t>();
    }
    for (const json::value& link : record.at("links").as_array()) {
      table.links.push_back({member<std::uint64_t>(link, "space"),
                             member<std::vector<std::size_t>>(link, "slots"),
                             member<std::vector<std::string>>(link, "collations"),
                             member<bool>(link, "is_known"), member<bool>(link, "is_guessed")});
      if (const json::value* since = link.as_object().if_contains("unused_since"))
        table.links.back().unused_since = WallTime{Duration{since->as_int64()}};
    }
    return table;
  });
}

std::string IndexedTable::bytes() const {
  using namespace stored;
  json::array slot_list;
  for (const Slot& slot : slots) {
    slot_list.push_back(json::array{slot.column, slot.form, to_hex(slot.absent)});
    if (slot.converted_from) slot_list.back().as_array().push_back(*slot.converted_from);
  }
  json::array link_list;
  for (const Link& link : links) {
    json::object entry{{"space", link.space},
                       {"slots", json::value_from(link.slots)},
                       {"collations", json::value_from(link.collations)},
                       {"is_known", link.is_known},
                       {"is_guessed", link.is_guessed}};
    if (link.unused_since) entry["unused_since"] = link.unused_since->time_since_epoch().count();
    link_list.push_back(std::move(entry));
  }
  json::object record{{"version", format_version},     {"space", space},
                      {"key", json::value_from(key)},  {"generation", generation},
                      {"slots", std::move(slot_list)}, {"links", std::move(link_list)}};
  record["scans_begun"] = scans_begun;
  for (const auto& [name, flag] : table_flags) record[name] = this->*flag;
  return json::serialize(record);
}

std::string form_of(const Column& column) {
  using enum ColumnType;
  if (column.type == signed_integer || column.type == unsigned_integer) return "integer";
  if (column.type == float32 || column.type == float64) return "float";
  if (column.type == text || column.type == json)
    return std::string{column.charset.is_utf8() ? "utf8" : column.charset.name()};
  return std::to_string(static_cast<int>(column.type));
}

}  // namespace tailrace
