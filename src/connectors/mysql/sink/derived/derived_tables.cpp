#include "connectors/mysql/sink/derived/derived_tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "change/table_filter.h"
#include "connectors/mysql/sink/ddl/repeatable.h"
#include "connectors/mysql/sink/derived/derived_definition.h"

namespace tailrace::mysql {
namespace {

bool is_read(const Derivation& derivation, const std::string& column) {
  const std::string name = fold_case(column);
  return derivation.inputs.contains(name) || std::ranges::count(derivation.origins, name) != 0;
}

// The first of `columns` that the derived table lacks, or has under another name or with other
// values.
std::optional<std::string> first_not_passed(const Derivation& derivation,
                                            const std::vector<std::string>& columns) {
  for (const std::string& name : columns) {
    const std::optional<std::size_t> index = derivation.schema->find(name);
    if (!index || derivation.origins[*index] != fold_case(name)) return name;
  }
  return std::nullopt;
}

// Those that the statement adds, drops, renames or declares anew.
std::vector<std::string> edited_columns(const TableEdit& edit) {
  std::vector<std::string> names;
  for (const ColumnEdit& each : edit.columns) {
    names.push_back(each.column.name);
    if (!each.old_name.empty()) names.push_back(each.old_name);
  }
  for (const TableEdit::Rename& each : edit.renamed_columns)
    names.insert(names.end(), {each.name, each.to});
  for (const TableEdit::Drop& each : edit.drops) {
    if (each.kind == TableEdit::Drop::Kind::column) names.push_back(each.name);
  }
  return names;
}

bool may_change_derived(const DdlStatement& ddl, const SchemaChange& change,
                        const Derivation& before) try {
  using enum SchemaChange::Effect;
  if (change.effect == unknown || change.effect == rows_gone || change.changes_keys ||
      ddl.has_failed || !change.after || change.before->key.size() != change.after->key.size()) {
    return true;
  }
  const TableEdit edit = edit_of(ddl).value_or(TableEdit{});
  const auto matters = [&](const std::string& column) {
    return before.takes_new_columns || is_read(before, column);
  };
  return !edit.converted_to.empty() || std::ranges::any_of(edited_columns(edit), matters) ||
         std::ranges::any_of(change.changed_columns, matters);
} catch (const CannotFollow&) {
  return true;
}

}  // namespace

std::optional<Derivation> DerivedTables::derive(const SchemaPtr& schema) const try {
  return derive_ ? derive_(schema) : std::nullopt;
} catch (const TransientError&) {
  throw;
} catch (const Error& error) {
  throw Refused{error.what(), error.fix()};
}

std::optional<TableDescription> DerivedTables::describe(const TableName& table) const {
  std::optional<TableDescription> from = source_.describe_table(table);
  const SchemaPtr schema = from && derive_ ? source_.schema(table) : nullptr;
  if (!schema) return derive_ ? std::nullopt : from;
  const std::optional<Derivation> derivation = derive(schema);
  if (!derivation) return from;
  if (from->is_versioned && !derivation->is_query) {
    throw Refused{table.text() + " cannot be copied with masks: it is system-versioned",
                  Fix{"leave it out, and give its current rows a changefeed with AS SELECT"}};
  }
  const std::set<std::string>& judged = derivation->predicate_columns;
  if (const auto missing = first_not_passed(*derivation, {judged.begin(), judged.end()})) {
    throw Refused{
        fmt::format(
            "the option where tells the target's rows by {}.{}, which is masked or not selected",
            table.text(), *missing),
        Fix{"send that column as it is, or put the condition in a query's WHERE"}};
  }
  const auto is_gone = [&](const std::string& name) {
    return !name.empty() && !from->schema.find(name);
  };
  if (std::ranges::any_of(derivation->origins, is_gone))
    throw TransientError{table.text() + " was altered while it was being described"};
  return derived_description(*from, *derivation);
}

const DerivedTables::Today& DerivedTables::today(const TableName& table) {
  if (const auto known = today_.find(table); known != today_.end()) return known->second;
  Today found{source_.schema(table)};
  if (found.schema) found.derivation = derive(found.schema);
  if (const auto from = found.derivation ? source_.describe_table(table) : std::nullopt) {
    for (std::size_t i = 0; i < from->facts.size(); ++i) {
      found.has_generated_input |=
          from->facts[i].is_generated && is_read(*found.derivation, from->schema.columns[i].name);
    }
  }
  return today_[table] = std::move(found);
}

bool DerivedTables::has(const TableName& table) try {
  return derive_ && today(table).derivation;
} catch (const Refused&) {
  return true;
}

// Where a definition is unknown, the safe answer costs only a scan.
bool DerivedTables::has(const Notice& ddl) try {
  if (!derive_) return false;
  const SchemaChange& change = ddl.schema_change;
  if (!change.after || (change.before && derive(change.before)) || derive(change.after))
    return true;
  if (!ddl.renaming.old_name) return false;
  TableSchema former = *change.after;
  former.name = *ddl.renaming.old_name;
  return derive(std::make_shared<const TableSchema>(std::move(former))).has_value();
} catch (const Refused&) {
  return true;
}

std::string DerivedTables::why_anew(const DdlStatement& ddl, const Notice& notice) try {
  if (!has(notice)) return "";
  const SchemaChange& change = notice.schema_change;
  const bool is_same_table = change.before && !notice.renaming.old_name && ddl.notices.size() == 1;
  const std::optional<Derivation> before = is_same_table ? derive(change.before) : std::nullopt;
  if (before && !may_change_derived(ddl, change, *before)) return "";
  return "DDL may have changed what its query or its masks give";
} catch (const Refused& refusal) {
  return refusal.what();
}

std::optional<Refused> DerivedTables::obstacle_to(
    const CascadeGraph& graph, CascadeGraph::Step step,
    const std::function<bool(const TableName&)>& is_filled) {
  const TableName& table = step.link->child;
  if (!is_filled(table)) return std::nullopt;
  const Today& known = today(table);
  if (!known.derivation) return std::nullopt;
  const Derivation& derivation = *known.derivation;
  const auto refusal = [&](const std::string& cause, const std::string& fix) {
    return Refused{fmt::format("a cascade from {} cannot be repeated in the copy of {}, {}",
                               step.link->key.parent.text(), table.text(), cause),
                   Fix{fix + "; or set on_cascade to 'skip', and leave such rows as they are"}};
  };
  const auto lacks = [&](const std::string& column) {
    return refusal(fmt::format("which does not have {} as it is", column),
                   "make a feed that sends that column unmasked, and under its own name");
  };

  const std::vector<std::string>& columns = step.link->key.columns;
  if (const auto missing = first_not_passed(derivation, columns)) return lacks(*missing);
  const auto is_used_again = [&](const std::string& column) {
    const std::string name = fold_case(column);
    return derivation.inputs.contains(name) || std::ranges::count(derivation.origins, name) > 1;
  };
  if (!step.deletes && (known.has_generated_input || std::ranges::any_of(columns, is_used_again))) {
    return refusal("whose other values or whose WHERE may depend on what it changes",
                   "make a feed that computes nothing from that key's columns");
  }
  for (const CascadeGraph::Step next : graph.steps_from(table, step.deletes, columns)) {
    if (!is_filled(next.link->child)) continue;
    if (derivation.has_where)
      return refusal("as it may go on through rows that the WHERE leaves out", "drop the WHERE");
    std::vector<std::string> referenced = next.link->key.parent_columns;
    if (referenced.empty()) {
      for (const std::size_t index : known.schema->key)
        referenced.push_back(known.schema->columns[index].name);
    }
    if (const auto missing = first_not_passed(derivation, referenced)) return lacks(*missing);
  }
  return std::nullopt;
}

void DerivedTables::require_followable(const CascadePath& path,
                                       const std::function<bool(const TableName&)>& is_filled) {
  if (!derive_) return;
  const CascadeGraph& graph = *path.graph;
  for (const CascadeGraph::Step step :
       graph.reach({CascadeGraph::step_of(*path.link, path.is_delete)})) {
    if (const std::optional<Refused> obstacle = obstacle_to(graph, step, is_filled))
      throw Refused{obstacle->what(), obstacle->fix()};
  }
}

void DerivedTables::warn_of_cascades(const CascadeGraph& graph,
                                     const std::vector<TableName>& tables) {
  if (!derive_) return;
  const std::set<TableName> copied{tables.begin(), tables.end()};
  const auto is_copied = [&](const TableName& table) { return copied.contains(table); };
  std::set<TableName> parents;
  for (const TableName& table : tables) parents.merge(graph.above(table));
  std::set<TableName> told;
  for (const TableName& parent : parents) {
    for (const bool is_delete : {true, false}) {
      for (const CascadeGraph::Step step : graph.steps_from(parent, is_delete, {})) {
        const std::optional<Refused> obstacle = obstacle_to(graph, step, is_copied);
        if (obstacle && told.insert(step.link->child).second)
          log::warn("the feed will pause if one comes: {}", tailrace::describe(*obstacle));
      }
    }
  }
}

}  // namespace tailrace::mysql
