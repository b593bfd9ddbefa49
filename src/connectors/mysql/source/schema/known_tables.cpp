#include "connectors/mysql/source/schema/known_tables.h"

#include <fmt/format.h>

#include "connectors/mysql/ddl/schema/row_effect.h"

namespace tailrace::mysql {
namespace {

TableName folded_name(const TableName& name) {
  return {fold_case(name.database), fold_case(name.table)};
}

SchemaPtr schema_of(const KnownTable* table) {
  if (table == nullptr || !table->definition) return nullptr;
  return std::make_shared<const TableSchema>(table->definition->schema());
}

KnownTable followed(const TableName& name, DeclaredPtr declared) try {
  return {define_table(name, std::move(declared)), true};
} catch (const DecodeError& error) {
  return {.doubt = error.what()};
}

}  // namespace

const KnownTable* KnownTables::find(const TableName& name) const {
  const auto found = tables_.find(name);
  return found == tables_.end() ? nullptr : &found->second;
}

void KnownTables::set(const TableName& name, KnownTable table) {
  erase(name);
  if (const DeclaredPtr declared = table.declared()) {
    for (const ForeignKey& key : declared->foreign_keys) children_[key.parent].insert(name);
  }
  if (filter_.may_ignore_case && folded_name(name) != name) spellings_[folded_name(name)] = name;
  table.revision = ++last_revision_;
  tables_.edit(name) = std::move(table);
}

void KnownTables::erase(const TableName& name) {
  const KnownTable* old = find(name);
  if (old == nullptr) return;
  if (const DeclaredPtr declared = old->declared()) {
    for (const ForeignKey& key : declared->foreign_keys) {
      children_[key.parent].erase(name);
      if (children_[key.parent].empty()) children_.erase(key.parent);
    }
  }
  if (folded_name(name) != name) spellings_.erase(folded_name(name));
  tables_.erase(name);
}

void KnownTables::set_charset(const std::string& database, std::string charset) {
  if (charset.empty()) return charsets_.erase(database);
  charsets_.edit(database) = std::move(charset);
}

// Files do not say whether their server ignores case. A name that is unknown as it stands is taken
// for the known one that differs only in case.
TableName KnownTables::resolve(TableName typed, bool is_new_table) {
  if (filter_.ignore_case) return folded_name(typed);
  if (!filter_.may_ignore_case || is_new_table || tables_.contains(typed)) return typed;
  TableName folded = folded_name(typed);
  if (tables_.contains(folded)) return folded;
  const auto other = spellings_.find(folded);
  return other != spellings_.end() ? other->second : typed;
}

TableState KnownTables::table(const TableName& name) {
  if (const KnownTable* known = find(name)) return {true, known->declared()};
  return {!whole_databases_.contains(name.database) &&
          !(has_all_watched_ && filter_.watches(name))};
}

bool KnownTables::may_have_database(const std::string& name) {
  const bool is_unlisted =
      has_all_watched_ && filter_.may_watch_in(name) && !charsets_.contains(name);
  return !is_unlisted && !dropped_databases_.contains(name);
}

std::string KnownTables::database_charset(const std::string& name) {
  return charsets_.contains(name) ? charsets_.at(name) : "";
}

std::vector<TableName> KnownTables::children_of(const TableName& parent) {
  const auto found = children_.find(parent);
  if (found == children_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

void KnownTables::apply(const Statement& statement, const DdlOutcome& outcome,
                        const std::string& place, TableChanges& changes) {
  const auto note = [&](std::set<TableName>& names, const std::optional<TableName>& typed) {
    if (typed && find(resolve(*typed, false)) != nullptr) names.insert(resolve(*typed, false));
  };
  note(temporaries_, statement.temporary_table);
  note(mirrored_, statement.mirrored_table);
  std::map<TableName, KnownTable> next;
  for (const auto& [name, state] : outcome.tables) {
    const KnownTable* old = find(name);
    if (state.declared && (old == nullptr || old->declared() != state.declared))
      next[name] = followed(name, state.declared);
    if (state.may_exist && !state.declared && old == nullptr) next[name] = {};
  }
  for (const TableEffect& effect : statement.effects) {
    const TableName name =
        outcome.tables.contains(effect.table) ? effect.table : resolve(effect.table, false);
    const auto state = outcome.tables.find(name);
    const bool is_lost =
        state == outcome.tables.end() || (state->second.may_exist && !state->second.declared);
    if (is_lost && !name.table.empty()) {
      const KnownTable* old = find(name);
      KnownTable& lost = next[name] = old != nullptr ? *old : KnownTable{};
      if (effect.redefines || effect.is_new_table) lost.definition.reset();
      if (lost.definition) lost.definition->declared = nullptr;
      if (effect.moves()) lost.doubt.clear();
      if (!outcome.failure.empty()) {
        lost.doubt =
            fmt::format("the DDL that ends at {} cannot be followed: {}", place, outcome.failure);
      }
    }
    TableEffect resolved = effect;
    resolved.table = name;
    if (name.table.empty() || filter_.watches(effect.table))
      describe_change(resolved, outcome, next, changes[effect.table]);
  }
  if (outcome.database) apply_database(*outcome.database);
  for (const auto& [name, state] : outcome.tables) {
    if (state.may_exist) continue;
    erase(name);
    temporaries_.erase(name);
  }
  for (auto& [name, table] : next) set(name, std::move(table));
}

void KnownTables::apply_database(const DdlOutcome::Database& database) {
  const std::string& name = database.name;
  set_charset(name, database.state.charset);
  dropped_databases_.erase(name);
  if (!database.state.may_exist) dropped_databases_.insert(name);
  if (!database.is_emptied) return;
  whole_databases_.insert(name);
  auto entry = tables_.lower_bound({name, ""});
  while (entry != tables_.end() && entry->first.database == name)
    erase(TableName{(entry++)->first});
}

// People call a table `_t_new` too, and fill it with what they like.
bool KnownTables::is_tools_copy(const TableName& working, const TableName& name) {
  return mirrored_.erase(name) != 0 || !working.table.ends_with("_new") ||
         find({name.database, "_" + name.table + "_chkpnt"}) != nullptr ||
         find({name.database, "_spirit_checkpoint"}) != nullptr;
}

// For DDL that takes a name's table away, or makes one.
SchemaChange::Effect KnownTables::effect_on_missing(const TableEffect& effect,
                                                    const TableName& name) {
  using enum SchemaChange::Effect;
  if (effect.kind == Notice::Kind::created) return rows_kept;

  const bool may_exist =
      name.table.empty() ? may_have_database(name.database) : table(name).may_exist;
  if (may_exist) return rows_gone;
  return effect.is_new_table ? rows_kept : nothing;
}

void KnownTables::describe_change(const TableEffect& effect, const DdlOutcome& outcome,
                                  std::map<TableName, KnownTable>& next, TableChange& described) {
  using enum SchemaChange::Effect;
  const TableName& name = effect.table;
  const auto retired = retired_.extract(effect.kind == Notice::Kind::arrived ? name : TableName{});
  const KnownTable* old = retired.empty() ? find(name) : &retired.mapped();
  const auto state = outcome.tables.find(name);
  const bool is_gone = state != outcome.tables.end() && !state->second.may_exist;
  const KnownTable* now = next.contains(name) ? &next.at(name) : is_gone ? nullptr : old;
  const DeclaredPtr before = old != nullptr ? old->declared() : nullptr;
  DeclaredPtr after = now != nullptr ? now->declared() : nullptr;
  const std::optional<TableName>& origin = effect.renaming.old_name;
  const bool is_copy = origin && is_shadow(origin->table) && !is_shadow(name.table);
  const bool is_known_copy = is_copy && after && !after->first_names.empty();
  if (is_known_copy) {
    described.of_working_table = renaming_since_creation(*after);
    after = std::make_shared<const DeclaredTable>(as_heir(*after, before.get()));
    next[name] = followed(name, after);
  }

  SchemaChange& change = described.change = {schema_of(old), schema_of(now)};
  if (effect.kind == Notice::Kind::created || effect.kind == Notice::Kind::dropped) {
    change.effect = effect_on_missing(effect, name);
    if (after && !before) note_generated(*after, change);
  } else if (origin && old == nullptr && !table(resolve(*origin, false)).may_exist) {
    change.effect = nothing;  // A view has been renamed.
  } else if (before && after && (!effect.moves() || is_known_copy)) {
    // The tools copy rows with INSERT IGNORE.
    compare_rows(*before, *after, outcome.is_strict && !is_copy, change);
    if (is_copy && !is_tools_copy(*origin, name)) change.effect = unknown;
    if (is_copy && has_new_unique_key(*before, *after)) change.effect = rows_gone;
  } else if (effect.moves()) {
    change.effect = is_copy && !(before && after) ? unknown : rows_gone;
  }
  if (effect.kind == Notice::Kind::truncated || effect.kind == Notice::Kind::rewritten)
    change.effect = rows_gone;
  change.is_emptied =
      outcome.failure.empty() &&
      (effect.empties || (effect.kind == Notice::Kind::dropped && change.effect == rows_gone));
  if (outcome.may_do_nothing && before && after && *before == *after) change.effect = nothing;
}

}  // namespace tailrace::mysql
