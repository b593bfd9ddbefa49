#include "feed/former_names.h"

#include <algorithm>
#include <span>
#include <vector>
#include "base/text/typed_text.h"

namespace tailrace {

namespace {

using ColumnName = std::pair<TableName, std::string>;

// The column's own name comes first, with each that its table has had.
std::vector<ColumnName> all_names_of(const Checkpoint& state, const TableName& table,
                                     const std::string& column) {
  std::vector<ColumnName> names{{table, column}};
  const auto known = state.guarded.find(table);
  if (known == state.guarded.end()) return names;
  for (const TableName& former : known->second.former_tables) names.emplace_back(former, column);
  const auto former = known->second.former_columns.find(fold_case(column));
  if (former == known->second.former_columns.end()) return names;
  for (const ColumnName& name : std::vector{names}) names.emplace_back(name.first, former->second);
  return names;
}

// With the name under which it matches.
std::pair<std::optional<Mask>, std::string> strongest_mask(const TableFilter& filter,
                                                           const std::vector<ColumnName>& names) {
  std::pair<std::optional<Mask>, std::string> strongest;
  for (const auto& [table, name] : names) {
    if (const auto mask = filter.mask_of(table, name); mask > strongest.first)
      strongest = {mask, name};
  }
  return strongest;
}

}  // namespace

std::optional<std::string> excluded_as(const TableFilter& filter, const Checkpoint& state,
                                       const TableName& table, const std::string& column) {
  const std::vector<ColumnName> names = all_names_of(state, table, column);
  if (const auto [mask, name] = strongest_mask(filter, names); mask) return name;
  // The oldest name goes first, so that no renames weaken the mask that the values began with.
  for (auto each = names.rbegin(); filter.masks && each != names.rend(); ++each) {
    if (filter.masks(each->first, each->second)) return each->second;
  }
  return std::nullopt;
}

SchemaPtr with_former_names(TableSchema schema, const Checkpoint& state) {
  for (Column& column : schema.columns) {
    const std::vector<ColumnName> names = all_names_of(state, schema.name, column.name);
    for (const auto& [table, name] : std::span{names}.subspan(1))
      column.former_names.push_back(table.text() + "." + name);
  }
  return std::make_shared<const TableSchema>(std::move(schema));
}

TableFilter with_followed_exclusions(TableFilter filter, const Checkpoint& state,
                                     const TableSchema& schema) {
  std::vector<ColumnPattern> followed;
  for (const Column& column : schema.columns) {
    const auto [mask, name] = strongest_mask(filter, all_names_of(state, schema.name, column.name));
    if (!mask) continue;
    followed.push_back(
        {{NamePattern::exactly(schema.name.database), NamePattern::exactly(schema.name.table)},
         NamePattern::exactly(column.name),
         false,
         *mask});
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
  if (filter.masks ||
      std::ranges::any_of(filter.excluded_columns, [&](const ColumnPattern& pattern) {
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

bool is_masked(const TableName& table, const Column& column, const ColumnTest& masks) {
  const auto was_masked = [&](std::string_view full_name) {
    const auto [database, rest] = cut(full_name, '.');
    const auto [former_table, name] = cut(rest.value_or(""), '.');
    return masks({std::string{database}, std::string{former_table}}, name.value_or(""));
  };
  return masks &&
         (masks(table, column.name) || std::ranges::any_of(column.former_names, was_masked));
}

}  // namespace tailrace
