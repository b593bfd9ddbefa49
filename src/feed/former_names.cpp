#include "feed/former_names.h"

#include <algorithm>

namespace tailrace {

std::optional<std::string> excluded_as(const TableFilter& filter, const Checkpoint& state,
                                       const TableName& table, const std::string& column) {
  if (filter.excludes(table, column)) return column;
  const auto known = state.guarded.find(table);
  if (known == state.guarded.end()) return std::nullopt;
  const auto is_matched = [&](const std::string& name) {
    return filter.excludes(table, name) ||
           std::ranges::any_of(known->second.former_tables, [&](const TableName& former) {
             return filter.excludes(former, name);
           });
  };
  if (is_matched(column)) return column;
  const auto former = known->second.former_columns.find(fold_case(column));
  if (former != known->second.former_columns.end() && is_matched(former->second))
    return former->second;
  return std::nullopt;
}

TableFilter with_followed_exclusions(TableFilter filter, const Checkpoint& state,
                                     const TableSchema& schema) {
  std::vector<ColumnPattern> followed;
  for (const Column& column : schema.columns) {
    if (excluded_as(filter, state, schema.name, column.name))
      followed.push_back(
          {{NamePattern::exactly(schema.name.database), NamePattern::exactly(schema.name.table)},
           NamePattern::exactly(column.name)});
  }
  filter.excluded_columns = std::move(followed);
  return filter;
}

bool has_former_names(const GuardedTable& table) {
  return !table.former_tables.empty() || !table.former_columns.empty();
}

GuardedTable former_names_of(const GuardedTable& table) {
  return {.former_tables = table.former_tables, .former_columns = table.former_columns};
}

// The name's own former names stay too: after a swap, the copy has the columns that they are for.
void inherit_former_names(const TableFilter& filter, Checkpoint& state, const TableName& old_name,
                          const TableName& table) {
  GuardedTable inherited = state.guarded.contains(old_name)
                               ? former_names_of(state.guarded.at(old_name))
                               : GuardedTable{};
  if (std::ranges::any_of(filter.excluded_columns, [&](const ColumnPattern& pattern) {
        return pattern.table.matches(old_name, true) && !pattern.table.matches(table, true);
      })) {
    inherited.former_tables.insert(old_name);
  }
  if (!has_former_names(inherited)) return;
  GuardedTable& own = state.guarded.edit(table);
  own.former_tables.merge(inherited.former_tables);
  own.former_columns.merge(inherited.former_columns);
  own.is_new = false;
}

// One statement's renames happen at once.
void follow_columns(const TableFilter& filter, Checkpoint& state, const TableName& table,
                    const Renaming& renaming, bool keeps_names) {
  std::vector<std::string> gone;
  std::map<std::string, std::string> renamed;
  for (const std::string& column : renaming.dropped_columns) {
    if (excluded_as(filter, state, table, column)) gone.push_back(fold_case(column));
  }
  for (const auto& [from, to] : renaming.columns) {
    const std::optional<std::string> matched = excluded_as(filter, state, table, from);
    if (!matched) continue;
    gone.push_back(fold_case(from));
    renamed[fold_case(to)] = *matched;
  }
  for (const std::string& column : gone) {
    if (renaming.is_planned) break;
    state.guarded.edit(table).excluded.erase(column);
    // The table that a swap has replaced may get a watched name next, and inherits these.
    if (!renaming.old_name) state.guarded.edit(table).former_columns.erase(column);
  }
  for (const auto& [column, matched] : renamed) {
    if (!renaming.is_planned) state.guarded.edit(table).excluded.insert(column);
    if (keeps_names) state.guarded.edit(table).former_columns[column] = matched;
  }
}

}  // namespace tailrace
