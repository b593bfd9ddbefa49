// How a Catalog finds the definition for rows, and checks it.
#include <algorithm>

#include "base/log.h"
#include "change/gap.h"
#include "connectors/mysql/source/schema/catalog.h"
#include "connectors/mysql/source/schema/map_check.h"

namespace tailrace::mysql {
namespace {

DecodeError unknown_columns_error(const std::string& why, const std::string& way_on) {
  return DecodeError{"the binlog has no column names, and " + why,
                     Fix{way_on + binlog::full_metadata_fix().text}};
}

constexpr const char* accept_or_avoid =
    "start after that DDL; or, if the columns have kept their number, order and meaning, add the "
    "option accept_current_schema. To avoid this, ";

// Whether the logged DDL after `coordinate` accounts for a difference from today.
bool is_explained(const TableDefinition& kept, const TableDefinition& today,
                  const DdlSearch::Found& later, const FileCoordinate& coordinate) {
  if (later.last_redefined <= coordinate) return false;
  if (later.last_moved > coordinate || kept.row_end != today.row_end) return true;
  // The columns that this DDL has left in place must still be there, in the same order.
  auto next = today.columns.begin();
  for (const ColumnDefinition& column : kept.columns) {
    const std::string name = fold_case(column.column.name);
    const auto displaced = later.last_displaced.find(name);
    if (displaced != later.last_displaced.end() && displaced->second > coordinate) continue;
    next = std::ranges::find(next, today.columns.end(), name,
                             [](const auto& each) { return fold_case(each.column.name); });
    if (next == today.columns.end()) return false;
  }
  return true;
}

}  // namespace

const TableDefinition* Catalog::in_force(const TableName& table) const {
  const KnownTable* known = find(table);
  return known != nullptr && known->definition ? &*known->definition : nullptr;
}

const TableDefinition* Catalog::latest(const TableName& table) {
  if (const TableDefinition* known = in_force(resolve(table, false))) return known;
  read_ahead({table});
  const auto found = readings_.find(table);
  return found != readings_.end() && found->second.definition ? &*found->second.definition
                                                              : nullptr;
}

void Catalog::check(const binlog::TableMap& map) {
  const TableName name = resolve(map.name, false);
  const KnownTable* known = find(name);
  if (known == nullptr) return set(name, {});
  if (!known->declared()) return;
  if (known->declared()->has_unknown_charset()) {
    std::optional<DeclaredTable> settled = with_mapped_charset(*known->declared(), map);
    if (!settled)
      return set(
          name,
          {.doubt =
               "the charset of its database is unknown, as the CREATE DATABASE is not in the log"});
    set(name,
        {define_table(name, std::make_shared<const DeclaredTable>(std::move(*settled))), true});
    known = find(name);
  }
  // Where the catalog has vouched for it, a difference is DDL that was not logged: see `confirm`.
  if (!known->is_followed && !map.is_full) return;
  if (const auto difference = find_difference(known->definition.value(), map)) {
    set(name,
        {.doubt = "its rows do not fit the definition that DDL has given it: " + *difference});
  }
}

const TableDefinition& Catalog::at(const binlog::TableMap& map, const FileCoordinate& coordinate) {
  const TableName& table = map.name;
  if (const TableDefinition* known = in_force(resolve(table, false))) {
    const auto reading = readings_.find(table);
    if (reading == readings_.end() || !reading->second.conflicts) return *known;
    throw unknown_columns_error(
        "DDL that is not in the log has changed the table, before or after these rows",
        accept_or_avoid);
  }
  if (const TableDefinition* today = latest(table)) {
    if (parts_.accepts_current_schema) return *today;
    prove_reading(table, coordinate);
    check(map);
  }
  if (in_force(table) == nullptr && may_recall_) {
    recall(coordinate);
    check(map);
  }
  if (const TableDefinition* known = in_force(resolve(table, false))) return *known;
  throw unknown_columns(table, coordinate);
}

const TableDefinition* Catalog::find_at(const TableName& table, const FileCoordinate& coordinate) {
  if (in_force(resolve(table, false)) == nullptr && latest(table) != nullptr)
    prove_reading(table, coordinate);
  return in_force(resolve(table, false));
}

DecodeError Catalog::unknown_columns(const TableName& table, const FileCoordinate& coordinate) {
  const KnownTable* known = find(resolve(table, false));
  const std::string doubt =
      known != nullptr && !known->doubt.empty() ? known->doubt + "; and " : "";
  const std::string give_schema = parts_.live != nullptr
                                      ? ""
                                      : "give --schema a mysqldump --no-data from where the files "
                                        "begin, or read them through their server; or ";
  if (latest(table) == nullptr) {
    return unknown_columns_error(
        doubt + (parts_.live != nullptr ? "the table is gone, or this user may not SELECT from it"
                 : doubt.empty()        ? "the files do not hold the table's CREATE"
                                        : "files come without a catalog"),
        give_schema);
  }
  const std::optional<FileCoordinate> ddl = parts_.search.of(table).last_redefined;
  const std::string why =
      ddl <= coordinate
          ? "the log cannot be searched for DDL, as it is damaged or purged"
          : fmt::format(
                "the DDL that ends at {} has changed the table since these rows{}",
                ddl.value().text(),
                parts_.live != nullptr ? "" : ", while --schema seems to show it after that");
  return unknown_columns_error(doubt + why, give_schema + accept_or_avoid);
}

void Catalog::prove_reading(const TableName& table, const FileCoordinate& coordinate) try {
  const Reading& reading = readings_.at(table);
  if (!reading.definition) return;
  parts_.search.search(coordinate, reading.to);
  const DdlSearch::Found later = parts_.search.of(table);
  if (later.last_redefined > coordinate || later.first_created > coordinate) return;
  TableDefinition definition = *reading.definition;
  // It has indexes that are yet to be added.
  if (later.last_ddl > coordinate) definition.declared = nullptr;
  set(table, {std::move(definition), parts_.live == nullptr});  // No catalog vouches for a dump.
} catch (const GapError&) {  // NOLINT(bugprone-empty-catch): the reading stays unproven.
}

// One pass serves all tables, as their DDL is followed from here on.
void Catalog::recall(const FileCoordinate& coordinate) try {
  PastTables past = history_.at(Coordinate{coordinate});
  may_recall_ = false;
  for (auto& [name, table] : past.tables) {
    const bool is_of_use =
        parts_.live == nullptr || filter_.may_watch_in(name.database) || parts_.is_parent(name);
    if (is_of_use && in_force(name) == nullptr && (table.definition || !table.doubt.empty()))
      set(name, std::move(table));
  }
  for (auto& [name, charset] : past.charsets) {
    if (!charsets_.contains(name) && (parts_.live == nullptr || filter_.may_watch_in(name)))
      set_charset(name, std::move(charset));
  }
} catch (const GapError&) {
  may_recall_ = false;
}

// One reading covers all that was logged before it, so a lagging stream needs only one.
std::uint64_t Catalog::confirm(const TableName& table, const FileCoordinate& coordinate) {
  const TableName name = resolve(table, false);
  if (in_force(name) != nullptr && parts_.live != nullptr) {
    const auto found = readings_.find(name);
    const bool is_fresh = found != readings_.end() && found->second.from >= coordinate;
    // The stream has passed what unlogged DDL may have come between.
    if (!is_fresh && found != readings_.end() && found->second.conflicts)
      set(name, {found->second.definition});
    Reading& reading = is_fresh ? found->second : read_anew(name);
    if (reading.definition) compare(name, reading, coordinate);
  }
  const KnownTable* known = find(name);
  return known != nullptr ? known->revision : 0;
}

void Catalog::compare(const TableName& table, Reading& reading,
                      const FileCoordinate& coordinate) try {
  const TableDefinition& kept = *in_force(table);
  const TableDefinition& today = reading.definition.value();
  const bool differs =
      !kept.reads_like(today) && !(kept.declared && kept.declared->has_unknown_charset());
  const bool has_grown = !differs && today.has_more_labels(kept);
  if (differs || has_grown) parts_.search.search(coordinate, reading.to);
  const bool conflicts = differs && !is_explained(kept, today, parts_.search.of(table), coordinate);
  if ((conflicts && parts_.accepts_current_schema) ||
      (has_grown && parts_.search.of(table).last_ddl <= coordinate)) {
    take(table, today);
  } else if (std::exchange(reading.conflicts, conflicts) != conflicts) {
    set(table, KnownTable{*find(table)});  // For its new revision.
  }
} catch (const GapError&) {  // NOLINT(bugprone-empty-catch): the stream stops at the damage.
}

bool Catalog::learn_labels(const TableName& table, const std::string& column, std::uint64_t value) {
  if (parts_.live == nullptr || latest(table) == nullptr) return false;
  TableDefinition& definition = in_force(table) != nullptr ? tables_.edit(table).definition.value()
                                                           : readings_.at(table).definition.value();
  for (std::size_t i = 0; i < definition.columns.size(); ++i) {
    ColumnDefinition& each = definition.columns[i];
    if (each.column.name != column) continue;
    const bool has_learnt = parts_.live->learn_labels(table, each, value);
    if (!definition.declared) return has_learnt;
    DeclaredTable declared = *definition.declared;
    declared.columns[i].labels = each.column.labels;
    declared.columns[i].doubtful_labels = each.doubtful_labels;
    definition.declared = std::make_shared<const DeclaredTable>(std::move(declared));
    return has_learnt;
  }
  return false;
}

}  // namespace tailrace::mysql
