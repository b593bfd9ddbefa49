#include "feed/exclusion_guard.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/log.h"
#include "change/exclusion_check.h"
#include "feed/checkpoint/topics.h"
#include "feed/feed_setup.h"
#include "feed/former_names.h"
#include "feed/pause.h"
#include "sql/projection.h"

namespace tailrace {
namespace {

using ColumnNames = std::set<std::string>;

[[noreturn]] void throw_exposure(const TableName& table, const std::string& cause,
                                 std::string fix) {
  throw TableError{{Pause::Kind::exposure, table, table.text() + ": " + cause},
                   Fix{std::move(fix)}};
}

TablePattern pattern_of(const TableName& table) {
  return {NamePattern::exactly(table.database), NamePattern::exactly(table.table)};
}

ColumnNames without(const ColumnNames& names, const ColumnNames& others) {
  ColumnNames rest;
  std::ranges::set_difference(names, others, std::inserter(rest, rest.end()));
  return rest;
}

}  // namespace

std::string ExclusionGuard::add_exclusion(const TableName& table, const NamePattern& column,
                                          bool is_there) const {
  return fmt::format("add {}{} to {}exclude_columns",
                     ColumnPattern{pattern_of(table), column}.text(), is_there ? "" : "?",
                     filter_.has_mask_columns() ? "mask_columns or " : "");
}

GuardedTable ExclusionGuard::columns_of(const TableSchema& schema) const {
  GuardedTable columns =
      guarded_.contains(schema.name) ? former_names_of(guarded_.at(schema.name)) : GuardedTable{};
  for (const Column& column : schema.columns) {
    (excluded_as(filter_, state_, schema.name, column.name) ? columns.excluded : columns.sent)
        .insert(fold_case(column.name));
  }
  return columns;
}

bool ExclusionGuard::has_excluded_values(const Notice& cascade) const {
  if (guarded_.empty() || cascade.where.empty()) return false;
  return std::ranges::any_of(cascade.where,
                             [&](const ColumnValue& each) {
                               return excluded_as(filter_, state_, cascade.table.value(),
                                                  each.column->name)
                                   .has_value();
                             }) ||
         std::ranges::any_of(cascade.parent_columns, [&](const std::string& column) {
           return excluded_as(filter_, state_, cascade.parent, column).has_value();
         });
}

void ExclusionGuard::learn_tables() {
  if (!filter_.conceals_columns()) return;
  for (const TableSummary& table : source_.tables(filter_)) {
    const auto concerns = [&](const ColumnPattern& pattern) {
      return pattern.table.matches(table.name, true);
    };
    if (guarded_.contains(table.name) ||
        (!filter_.masks && std::ranges::none_of(filter_.excluded_columns, concerns))) {
      continue;
    }
    const SchemaPtr today = source_.schema(table.name);
    if (!today) continue;
    GuardedTable columns = columns_of(*today);
    if (!columns.excluded.empty()) guarded_.edit(table.name) = std::move(columns);
  }
}

// A name that the table has lost stays guarded: the feed may not have passed its rename yet.
void ExclusionGuard::release_columns() {
  guarded_.erase_if([&](const TableName& table, auto&) { return !filter_.watches(table); });
  for (const auto& [table, unchanged] : guarded_) {
    GuardedTable& known = guarded_.edit(table);
    const SchemaPtr today = source_.schema(table);
    if (!today) continue;
    for (const std::string& column : columns_of(*today).sent) {
      if (known.excluded.erase(column) != 0) known.sent.insert(column);
    }
  }
}

void ExclusionGuard::check(const SchemaPtr& schema) {
  SchemaPtr& admitted = admitted_[schema->name];
  if (admitted != schema) {
    std::ignore = kept_columns(*schema, with_followed_exclusions(filter_, state_, *schema));
    const auto known = guarded_.find(schema->name);
    const bool is_new = known != guarded_.end() && known->second.is_new;
    if (known == guarded_.end() || (is_new && !known->second.is_accepted)) {
      require_patterns_match(*schema);
      if (is_new || topic_of(state_, schema->name) == nullptr) require_no_lookalike(*schema, true);
    } else if (!known->second.is_accepted) {
      require_still_excluded(*schema, known->second);
    }
    GuardedTable columns = columns_of(*schema);
    if (is_new && columns.excluded.empty() && !known->second.is_accepted &&
        !has_former_names(columns)) {
      guarded_.erase(known->first);
    } else if (known != guarded_.end() || !columns.excluded.empty()) {
      guarded_.edit(schema->name) = std::move(columns);
    }
    admitted = schema;
  }
  last_ = schema;
}

// An exclusion without a `?` must match today, and the feed may be far behind.
bool ExclusionGuard::has_column(const TableName& table, const std::string& column) const {
  const SchemaPtr today = source_.schema(table);
  return today && columns_of(*today).sent.contains(fold_case(column));
}

void ExclusionGuard::admit_after_gap(const SchemaPtr& schema) {
  if (schema != last_ && !guarded_.contains(schema->name)) require_no_lookalike(*schema, false);
  admit(schema);
}

// A column that has gone while another has come may be the same one.
void ExclusionGuard::require_still_excluded(const TableSchema& schema,
                                            const GuardedTable& known) const {
  const GuardedTable now = columns_of(schema);
  const ColumnNames lost = without(known.excluded, now.excluded);
  for (const std::string& column : lost) {
    if (!now.sent.contains(column)) continue;
    throw_exposure(schema.name,
                   fmt::format("its column {} was excluded, and would be sent now", column),
                   add_exclusion(schema.name, NamePattern::exactly(column)));
  }
  const ColumnNames fresh = without(now.sent, known.sent);
  const ColumnNames fresh_excluded = without(without(now.excluded, known.excluded), known.sent);
  const bool has_lost = lost.size() > fresh_excluded.size();
  if (fresh.empty() || (!has_lost && !known.is_replaced)) return;
  const std::string& column = *fresh.begin();
  throw_exposure(schema.name,
                 has_lost ? fmt::format("these rows lack the excluded column {}, and have a column "
                                        "{}, which may be the same one under another name",
                                        *lost.begin(), column)
                          : fmt::format("it was replaced by a table with a column {}, which may be "
                                        "an excluded one under another name",
                                        column),
                 "if it is, " + add_exclusion(schema.name, NamePattern::exactly(column),
                                              has_column(schema.name, column)));
}

// For a table whose columns no catalog has shown to fit the pattern.
void ExclusionGuard::require_patterns_match(const TableSchema& schema) const {
  for (const ColumnPattern& pattern : filter_.excluded_columns) {
    const bool names_table = !pattern.table.table.has_wildcard() || filter_.only_table();
    const auto matches = [&](const Column& column) {
      return pattern.matches(schema.name, column.name);
    };
    if (!pattern.must_match || !names_table || !pattern.table.matches(schema.name, true) ||
        std::ranges::any_of(schema.columns, matches)) {
      continue;
    }
    // The pattern may be meant for the table of that name in another database.
    if (std::ranges::any_of(guarded_, [&](const auto& other) {
          return !other.second.is_new && pattern.table.matches(other.first, true);
        })) {
      continue;
    }
    throw_exposure(schema.name,
                   fmt::format("{} has {}, which matches none of its columns", pattern.option(),
                               pattern.text()),
                   fmt::format("if that column has another name, add it to {}; if it is gone, end "
                               "the pattern with a question mark",
                               pattern.option()));
  }
}

// A table with the columns of a guarded one may be that table renamed, or a copy of it.
void ExclusionGuard::require_no_lookalike(const TableSchema& schema, bool may_be_copy) const {
  const GuardedTable now = columns_of(schema);
  for (const auto& [table, known] : guarded_) {
    const ColumnNames exposed = without(known.excluded, now.excluded);
    if (known.is_dropped || exposed.empty() || table == schema.name ||
        !without(without(known.sent, now.sent), now.excluded).empty()) {
      continue;
    }
    const ColumnNames others = without(now.sent, known.sent);
    const bool has_same_names = std::ranges::includes(others, exposed);
    if (!has_same_names && others.size() != exposed.size()) continue;
    if (!(may_be_copy && has_same_names) && source_.schema(table)) continue;
    const std::string& column = *(has_same_names ? exposed : others).begin();
    throw_exposure(schema.name,
                   fmt::format("it has the columns of {}, and may be that table or a copy of it; "
                               "but here the column {} is not excluded",
                               table.text(), column),
                   "if it is, " + add_exclusion(schema.name, NamePattern::exactly(column),
                                                has_column(schema.name, column)));
  }
}

void ExclusionGuard::require_no_copied_column(const TableSchema& schema) const {
  for (const std::string& column : columns_of(schema).sent) {
    for (const auto& [table, known] : guarded_) {
      if (!known.excluded.contains(column)) continue;
      throw_exposure(
          schema.name,
          fmt::format("a query has filled it, and its column {} is excluded in {}", column,
                      table.text()),
          "if that is a copy, " + add_exclusion(schema.name, NamePattern::exactly(column),
                                                has_column(schema.name, column)));
    }
  }
}

void ExclusionGuard::admit(const Notice& ddl, bool is_filled) const {
  if (!filter_.conceals_columns() && filter_.excluded_tables.empty()) return;
  const TableName& table = ddl.table.value();
  const TableName& old_name = ddl.renaming.old_name ? *ddl.renaming.old_name : table;
  const auto known = guarded_.find(table);
  if (known != guarded_.end() && known->second.is_accepted) return;
  if (old_name != table) require_covered(old_name, table);
  if (filter_.masks && at_rename_ != AtRename::follow) require_still_masked(old_name, ddl);
  for (const auto& [from, to] : ddl.renaming.columns) {
    const auto stops = [&, &from = from](const ColumnPattern& pattern) {
      return pattern.matches(old_name, from) && stops_at_loss_of(table, pattern);
    };
    if (filter_.mask_of(table, to) >= filter_.mask_of(old_name, from) ||
        std::ranges::none_of(filter_.excluded_columns, stops))
      continue;
    throw_exposure(table, fmt::format("its excluded column {} has been renamed to {}", from, to),
                   add_exclusion(table, NamePattern::exactly(to), has_column(table, to)));
  }
  for (const auto& [input, column] : ddl.schema_change.computed) {
    // With exclusions alone, a new table is taken as it is, like those at the feed's start.
    if (ddl.kind == Notice::Kind::created && !filter_.has_mask_columns()) break;
    if (!excluded_as(filter_, state_, table, input) || excluded_as(filter_, state_, table, column))
      continue;
    throw_exposure(
        table, fmt::format("its column {} is computed from the excluded column {}", column, input),
        add_exclusion(table, NamePattern::exactly(column), has_column(table, column)));
  }
  if (is_filled && ddl.schema_change.after) require_no_copied_column(*ddl.schema_change.after);
  const bool is_unknown_arrival = ddl.kind == Notice::Kind::arrived && known == guarded_.end();
  if (is_unknown_arrival && !guarded_.empty() && !guarded_.contains(old_name)) {
    if (const SchemaPtr today = source_.schema(table)) require_no_lookalike(*today, true);
  }
}

// A mask need not match anything, so nothing would tell a later run of the rename.
void ExclusionGuard::require_still_masked(const TableName& old_name, const Notice& ddl) const {
  const TableName& table = ddl.table.value();
  const auto require = [&](const std::string& from, const std::string& to) {
    if (!filter_.masks(old_name, from) || filter_.conceals(table, to)) return;
    throw_exposure(
        table,
        fmt::format("the masked column {}.{} is now its column {}", old_name.text(), from, to),
        "mask it under that name too");
  };
  for (const auto& [from, to] : ddl.renaming.columns) require(from, to);
  if (old_name == table || !guarded_.contains(old_name)) return;
  for (const std::string& column : guarded_.at(old_name).excluded) require(column, column);
}

// A later run refuses a pattern that matches nothing, which tells its user of the rename.
bool ExclusionGuard::stops_at_loss_of(const TableName& table, const ColumnPattern& pattern) const {
  if (at_rename_ != AtRename::follow_for_now) return at_rename_ == AtRename::stop;
  for (const TableSummary& other : source_.tables(filter_)) {
    const SchemaPtr today =
        pattern.table.matches(other.name, true) ? source_.schema(other.name) : nullptr;
    // An online schema change has yet to rename the table's own column.
    const auto matches = [&](const Column& column) {
      return pattern.matches(other.name, column.name) &&
             (other.name != table || pattern.column.has_wildcard());
    };
    if (today && std::ranges::any_of(today->columns, matches)) return true;
  }
  log::warn("{}: what {} excludes has another name now; add that to exclude_columns in a later run",
            table.text(), pattern.text());
  return false;
}

void ExclusionGuard::follow(const Notice& ddl) {
  if (!filter_.conceals_columns() && filter_.excluded_tables.empty()) return;
  const TableName& table = ddl.table.value();
  const Renaming& renaming = ddl.renaming;
  const std::optional<GuardedTable> known =
      guarded_.contains(table) ? std::optional{guarded_.at(table)} : std::nullopt;
  const bool is_accepted = known && known->is_accepted;
  admitted_.erase(table);
  last_ = nullptr;

  // A renamed table keeps its guarded columns. A new table is checked when its first rows come.
  if (!known && renaming.old_name && guarded_.contains(*renaming.old_name)) {
    guarded_.edit(table) = guarded_.at(*renaming.old_name);
  } else if (!known && !guarded_.empty() && !has_sent_rows(state_, table) &&
             (ddl.kind == Notice::Kind::created || ddl.kind == Notice::Kind::arrived)) {
    guarded_.edit(table).is_new = true;
  } else if (known && known->is_new && !is_accepted && !has_former_names(*known) &&
             ddl.kind == Notice::Kind::dropped) {
    return guarded_.erase(table);
  }
  if (renaming.old_name && at_rename_ != AtRename::stop)
    inherit_former_names(filter_, state_, *renaming.old_name, table);
  follow_columns(filter_, state_, table, renaming, at_rename_ != AtRename::stop);
  if (known && !known->excluded.empty() && renaming.old_name && !renaming.is_complete &&
      !guarded_.contains(*renaming.old_name)) {
    guarded_.edit(table).is_replaced = true;
  }

  // An entry without columns says that whatever the table lacks is accounted for. Former names
  // stay, as a table that is restored from a dump has the renamed columns again.
  if (is_accepted || (known && known->is_dropped && ddl.kind == Notice::Kind::created)) {
    guarded_.edit(table) = former_names_of(guarded_.at(table));
  } else if (ddl.kind == Notice::Kind::dropped && !renaming.is_renamed_away) {
    for (const auto& [name, each] : guarded_) {
      if (name.is_within(table)) guarded_.edit(name).is_dropped = true;
    }
  }
}

// Names that wildcards exclude are those of working tables, which are meant to be renamed.
void ExclusionGuard::require_covered(const TableName& old_name, const TableName& table) const {
  for (const TablePattern& pattern : filter_.excluded_tables) {
    if (pattern.table.has_wildcard() || !pattern.matches(old_name, filter_.ignore_case)) continue;
    throw_exposure(table, "the excluded table " + old_name.text() + " has been given this name",
                   "add " + pattern_of(table).text() + " to exclude_tables");
  }
  for (const ColumnPattern& old : filter_.excluded_columns) {
    const auto covers = [&](const ColumnPattern& pattern) {
      return pattern.mask >= old.mask && pattern.matches(table, old.column.example("*"));
    };
    if (!old.table.matches(old_name, true) ||
        std::ranges::any_of(filter_.excluded_columns, covers) || !stops_at_loss_of(table, old)) {
      continue;
    }
    throw_exposure(table,
                   fmt::format("{} has been given this name, under which its column {} is not "
                               "excluded",
                               old_name.text(), old.column.text()),
                   add_exclusion(table, old.column));
  }
}

void check_new_exclusions(TableFilter& filter, const FeedOptions& before, Source& source) {
  TableFilter added = filter;
  waive_matching(added, filter_of({}, before));
  source.prepare(added, {.streams = false, .is_new = false, .has_new_exclusions = true});
  filter.ignore_case = added.ignore_case;
}

}  // namespace tailrace
