// The selector's answers to DDL.
#include <fmt/core.h>

#include <algorithm>

#include "feed/pause.h"
#include "feed/selector.h"

namespace tailrace {
namespace {

// In lower case, by their new names. A rename alone changes no value.
std::set<std::string> columns_with_new_values(const Notice& ddl) {
  const SchemaChange& change = ddl.schema_change;
  std::set<std::string> names;
  for (const std::string& name : change.changed_columns) {
    const auto renamed = std::ranges::find(ddl.renaming.columns, name, &Renaming::ColumnRename::to);
    if (renamed != ddl.renaming.columns.end() && change.before && change.after) {
      const auto before = change.before->find(renamed->from);
      const auto after = change.after->find(name);
      Column old = before ? change.before->columns[*before] : Column{};
      old.name = name;
      if (after && old == change.after->columns[*after]) continue;
    }
    names.insert(fold_case(name));
  }
  return names;
}

bool has_any(const RenamedColumns& renamed, const TableSchema& schema,
             const std::set<std::string>& given, const std::set<std::string>& columns) {
  return std::ranges::any_of(given, [&](const std::string& name) {
    const std::optional<std::size_t> index = renamed.find(schema, name);
    return !index || columns.contains(fold_case(schema.columns[*index].name));
  });
}

}  // namespace

// A predicate that names the table itself is the operator's word on it.
std::optional<Error> Selector::lost_predicate_at(const Notice& ddl) const {
  const TableName& table = ddl.table.value();
  if (!ddl.renaming.old_name) return std::nullopt;
  TableName origin = *ddl.renaming.old_name;
  if (is_shadow(origin.table)) origin.table = std::string{shadowed_name(origin.table)};
  const sql::Expr* before = filter_.watches(origin) ? transform_.predicate_of(origin) : nullptr;
  if (before == nullptr || before == transform_.predicate_of(table) || sql::to_sql(*before) == "1")
    return std::nullopt;
  for (const TablePredicate& predicate : transform_.predicates) {
    if (std::ranges::any_of(predicate.tables, [&](const TablePattern& pattern) {
          return !pattern.table.has_wildcard() && pattern.matches(table, true);
        })) {
      return std::nullopt;
    }
  }
  return Error{fmt::format("{} has been given this name, under which it loses its predicate",
                           ddl.renaming.old_name->text()),
               Fix{"name it in the option where, or in exclude_tables"}};
}

void Selector::admit(const Notice& ddl) {
  const TableName& table = ddl.table.value();
  if (transform_.is_empty() ||
      (state_.guarded.contains(table) && state_.guarded.at(table).is_accepted))
    return;
  std::optional<Error> exposure = lost_predicate_at(ddl);
  const std::optional<TableName>& origin = ddl.renaming.old_name;
  if (!exposure && ddl.kind == Notice::Kind::arrived && origin && !filter_.watches(*origin) &&
      !is_shadow(origin->table))
    exposure = generated_copy_in(table);
  if (exposure)
    throw TableError{{Pause::Kind::exposure, table, table.text() + ": " + exposure->what()},
                     exposure->fix()};
}

RenamedColumns Selector::renamed_after(const Notice& ddl) const {
  RenamedColumns renamed = state_.renamed_columns;
  for (const std::string& name : used_names(ddl.table.value())) renamed.follow(ddl, name);
  return renamed;
}

std::optional<Error> Selector::misfit_of(const SchemaPtr& schema,
                                         const RenamedColumns& renamed) try {
  TableTraits traits = state_.selected.contains(schema->name)
                           ? state_.selected.at(schema->name).traits
                           : TableTraits{};
  std::ignore = bind(schema, renamed, traits);
  return std::nullopt;
} catch (const Error& error) {
  if (has_outage_) throw;
  return error;
}

// A table that never fitted is left to its first row, as a migration may be about to complete it.
std::optional<Error> Selector::objection_to(const Notice& ddl) {
  const TableName& table = ddl.table.value();
  const SchemaChange& change = ddl.schema_change;
  if (!change.before || !change.after || change.after->name != table || digest_of(table) == 0)
    return std::nullopt;
  const std::optional<Error> misfit = misfit_of(change.after, renamed_after(ddl));
  if (!misfit || misfit_of(change.before, state_.renamed_columns)) return std::nullopt;
  return Error{fmt::format("this DDL breaks what the feed selects: {}", misfit->what()),
               Fix{"change the query or the option to fit the new table, and resume; or " +
                   misfit->fix().text}};
}

bool Selector::is_unmoved_by(const Notice& ddl) const {
  const SchemaChange& change = ddl.schema_change;
  return transform_.query && ddl.kind == Notice::Kind::columns_changed && change.after &&
         change.effect != SchemaChange::Effect::unknown && !change.changes_keys &&
         !transform_.selects_all_columns() &&
         !has_any(renamed_after(ddl), *change.after, used_names(change.after->name),
                  columns_with_new_values(ddl));
}

// The log has no collations, so the catalog stands in. If that is ahead, a rescan mends the rows.
bool Selector::refresh_traits(const Notice& ddl) {
  const TableName& table = ddl.table.value();
  const SchemaPtr& after = ddl.schema_change.after;
  if (state_.selected.at(table).traits.empty()) return false;
  const TableTraits today = ask_source([&] { return source_.column_traits(table); });
  bool has_changed = false;
  for (auto& [given, traits] : state_.selected.edit(table).traits) {
    const auto found = today.find(fold_case(present_name(table, given)));
    const std::optional<std::size_t> index =
        after ? state_.renamed_columns.find(*after, given) : std::nullopt;
    if (found == today.end() || found->second == traits ||
        (index && !has_charset_of(found->second, after->columns[*index])))
      continue;
    traits = found->second;
    has_changed = true;
  }
  return has_changed;
}

bool Selector::follow(const Notice& ddl) {
  const TableName& table = ddl.table.value();
  const SchemaChange& change = ddl.schema_change;
  if (transform_.is_empty() || table.table.empty()) return false;
  for (const std::string& name : used_names(table)) {
    if (!options_.routing.routes_by(name)) state_.renamed_columns.follow(ddl, name);
    // The operator has passed the pause at this DDL, so the name means the new column.
    if (change.after && is_retaken(state_.renamed_columns, *change.after, name))
      state_.renamed_columns.names.erase({table, name});
  }
  bool is_new = false;
  if (ddl.kind == Notice::Kind::created ||
      (ddl.kind == Notice::Kind::dropped && !change.is_half_of_swap))
    state_.selected.erase(table);
  // A table of which no row is chosen must be known too, for a change of the predicate.
  if (change.after || ddl.kind == Notice::Kind::created || ddl.kind == Notice::Kind::arrived) {
    if (const std::uint64_t digest = digest_of(table);
        digest != 0 && !state_.selected.contains(table)) {
      state_.selected.edit(table).digest = digest;
      is_new = true;
    }
  }
  // Without exclusions, nothing else uses up the operator's word.
  if (!filter_.conceals_columns() && filter_.excluded_tables.empty()) state_.guarded.erase(table);
  if (is_new || !state_.selected.contains(table) || ddl.kind == Notice::Kind::truncated ||
      change.is_half_of_swap)
    return false;
  const bool has_new_traits = refresh_traits(ddl);
  if (!transform_.filters(table)) return has_new_traits;
  if (change.effect == SchemaChange::Effect::unknown)
    return has_new_traits || ddl.kind == Notice::Kind::columns_changed;
  return has_new_traits ||
         (change.after && has_any(state_.renamed_columns, *change.after, judged_names(table),
                                  columns_with_new_values(ddl)));
}

}  // namespace tailrace
