#include "connectors/mysql/source/log/ddl_search.h"

#include <algorithm>

#include "connectors/mysql/source/log/log_reader.h"

namespace tailrace::mysql {

void DdlSearch::search(const FileCoordinate& from, const FileCoordinate& to) {
  const FileCoordinate start = std::max(from, searched_to_.value_or(from));
  if (start >= to) return;

  LogReader reader{
      log_, {.decoder = {{Coordinate{start}}}}, {.filter = filter_, .rows = false}, stop_};
  while (reader.decoder().in_group() || reader.decoder().coordinate() < to) {
    const Stream::Step step = reader.advance(Deadline::max());
    if (step.state == Stream::Step::State::ended) {
      throw TransientError{"the search for DDL ended before " + to.text()};
    }
    if (step.transaction == nullptr) continue;
    for (const TableEffect& effect : reader.decoder().ddl()) {
      note(effect, reader.decoder().coordinate());
    }
  }
  searched_to_ = to;
}

void DdlSearch::note(const TableEffect& effect, const FileCoordinate& end) {
  const auto [entry, is_first] = found_.try_emplace(effect.table);
  Found& found = entry->second;
  if (is_first && effect.is_new_table && !effect.moves()) found.first_created = end;

  if (effect.redefines) found.last_redefined = end;
  if (effect.renaming.old_name && is_shadow(effect.renaming.old_name->table))
    found.swapped_in[end] = found.last_ddl;
  found.last_ddl = end;
  if (effect.moves()) found.last_moved = end;
  if (!effect.dropped_keys.empty()) found.last_key_dropped = end;
  const auto displace = [&](const std::string& column) {
    found.last_displaced[fold_case(column)] = end;
  };
  std::ranges::for_each(effect.moved_columns, displace);
  std::ranges::for_each(effect.renaming.dropped_columns, displace);
  for (const auto& [from, to] : effect.renaming.columns) {
    displace(from);
    displace(to);
  }
  // CREATE TABLE IF NOT EXISTS is logged even where the table had the keys before.
  if (effect.kind == Notice::Kind::created && !effect.is_new_table) return;
  for (const ForeignKey& key : effect.added_keys) {
    std::erase_if(found.added_keys, [&](const auto& added) { return added.first == key; });
    found.added_keys.emplace_back(key, end);
  }
}

DdlSearch::Found DdlSearch::of(const TableName& table) const {
  const auto own = found_.find(table);
  Found found = own != found_.end() ? own->second : Found{};
  if (const auto database = found_.find({table.database, ""}); database != found_.end()) {
    const std::optional<FileCoordinate>& dropped = database->second.last_moved;
    found.last_redefined = std::max(found.last_redefined, dropped);
    found.last_moved = std::max(found.last_moved, dropped);
    found.last_ddl = std::max(found.last_ddl, dropped);
  }
  return found;
}

}  // namespace tailrace::mysql
