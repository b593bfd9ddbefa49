// How the index follows DDL. No row is read or written for it.
#include <algorithm>

#include "change/packed_row.h"
#include "feed/cascade/index/cascade_index.h"
#include "feed/cascade/index/stored_value.h"

namespace tailrace {
namespace {

using DdlEffect = SchemaChange::Effect;

std::string name_before(const Notice& ddl, const std::string& column) {
  const auto& renames = ddl.renaming.columns;
  const auto renamed = std::ranges::find(renames, fold_case(column),
                                         [](const auto& each) { return fold_case(each.to); });
  return renamed == renames.end() ? column : renamed->from;
}

bool is_among(const std::vector<std::string>& names, const std::string& column) {
  return std::ranges::count(names, fold_case(column), fold_case) != 0;
}

// The column that this one was, if it has kept its stored values. Labels keep their text when they
// are reordered, but not their numbers.
const Column* former_column(const Notice& ddl, const Column& column) {
  const SchemaChange& change = ddl.schema_change;
  const std::optional<std::size_t> found = change.before->find(name_before(ddl, column.name));
  if (!found || is_among(change.rewritten_columns, column.name)) return nullptr;
  const Column& old = change.before->columns[*found];
  const bool keeps_labels =
      std::ranges::mismatch(old.labels, column.labels).in1 == old.labels.end();
  return keeps_labels ? &old : nullptr;
}

// For each new column whose rows all have one known value.
std::map<std::string, std::string> new_values_of(const Notice& ddl) {
  const SchemaChange& change = ddl.schema_change;
  std::map<std::string, std::string> values;
  for (const Column& column : change.after->columns) {
    if (!change.before->find(name_before(ddl, column.name)) &&
        !is_among(change.rewritten_columns, column.name))
      values[fold_case(column.name)] = indexed(Value{});
  }
  for (const auto& [column, packed] : change.added_values) {
    Value value;
    unpack(packed, {&value, 1});
    values[fold_case(column)] = indexed(value);
  }
  return values;
}

}  // namespace

void CascadeIndex::follow_ddl(const Notice& ddl) {
  const TableName& name = ddl.table.value();
  const SchemaChange& change = ddl.schema_change;
  review_guesses(name);
  if (change.effect == DdlEffect::nothing || change.is_half_of_swap || ddl.renaming.is_planned)
    return;
  const auto is_within = [&](const auto& each) { return each.first.is_within(name); };
  std::erase_if(schemas_, is_within);
  forget_plans(name);
  if (name.table.empty()) {
    if (ddl.kind != Notice::Kind::dropped) return;
    wished_.clear();
    std::erase_if(new_columns_, is_within);
    std::erase_if(empty_tables_, [&](const TableName& table) { return table.is_within(name); });
    std::erase_if(state_.index.value().doubted, [&](auto& table) { return table.is_within(name); });
    if (store_) store_->tables.erase_if([&](auto& table, auto&) { return table.is_within(name); });
    return;
  }
  altered_.insert(name);

  const bool is_copy = ddl.renaming.old_name && is_shadow(ddl.renaming.old_name->table);
  const bool is_made =
      (ddl.kind == Notice::Kind::created && !change.before) || ddl.kind == Notice::Kind::dropped;
  if (!is_copy && (ddl.renaming.old_name || ddl.renaming.is_renamed_away)) {
    follow_move(ddl);
  } else if (change.is_emptied || is_made) {
    drop(name);
    state_.index.value().doubted.erase(name);
    new_columns_.erase(name);
    empty_tables_.erase(name);
    if (change.after && (change.is_emptied || change.effect == DdlEffect::rows_kept))
      empty_tables_.insert(name);
  } else if (ddl.kind != Notice::Kind::altered || change.effect != DdlEffect::unknown) {
    follow_columns(ddl);
  }
}

// One statement may swap two names, so a table that loses its own waits for the rest.
void CascadeIndex::follow_move(const Notice& ddl) {
  const auto set_aside = [&](const TableName& table, const SchemaPtr& schema) {
    if (const IndexedTable* found = find(table)) renamed_.try_emplace(table, *found, schema);
    drop(table);
    state_.index.value().doubted.erase(table);
    schemas_.erase(table);
    new_columns_.erase(table);
    empty_tables_.erase(table);
  };
  const TableName& name = ddl.table.value();
  set_aside(name, ddl.schema_change.before);
  const std::optional<TableName>& old_name = ddl.renaming.old_name;
  if (!old_name) return;
  if (!renamed_.contains(*old_name) && !arrived_.contains(*old_name)) set_aside(*old_name, {});
  arrived_.insert(name);
  auto moved = renamed_.extract(*old_name);
  if (moved.empty()) return;
  auto& [table, before] = moved.mapped();
  if (table.must_compare) state_.index.value().doubted.insert(name);
  // An ALTER that renames its table may change its columns too, which is not described.
  const SchemaPtr& after = ddl.schema_change.after;
  if (after && (!before || before->columns == after->columns))
    store_->tables.edit(name) = std::move(table);
}

void CascadeIndex::follow_columns(const Notice& ddl) {
  const TableName& name = ddl.table.value();
  const SchemaChange& change = ddl.schema_change;
  const bool moves_rows =
      ddl.kind == Notice::Kind::truncated || ddl.kind == Notice::Kind::rewritten;
  if (ddl.renaming.old_name || moves_rows) empty_tables_.erase(name);
  auto earlier = new_columns_.extract(name);
  // A copy that somebody else has filled may hold anything, but its columns are known.
  const bool is_strange = change.effect == DdlEffect::unknown;
  if (!change.before || !change.after || change.changes_keys ||
      (is_strange && !ddl.renaming.old_name))
    return drop(name);

  std::map<std::string, std::string> values = new_values_of(ddl);
  std::map<std::string, std::string> new_names;
  std::map<std::string, std::string> converted;  // With the form that each had.
  for (const Column& column : change.after->columns) {
    const Column* old = former_column(ddl, column);
    if (old == nullptr) continue;
    new_names[fold_case(old->name)] = fold_case(column.name);
    if (old->type == ColumnType::text && column.type == old->type && !old->charset.is_utf8() &&
        column.charset.is_utf8())
      converted[column.name] = form_of(*old);
    if (!earlier.empty() && earlier.mapped().contains(fold_case(old->name)) &&
        form_of(*old) == form_of(column))
      values[fold_case(column.name)] = earlier.mapped().at(fold_case(old->name));
  }
  if (!moves_rows && !is_strange && !values.empty()) new_columns_[name] = std::move(values);

  edit(name, [&](IndexedTable& table) {
    for (std::size_t i = 0; i < table.slots.size(); ++i) {
      std::string& column = table.slots[i].column;
      if (const auto kept = new_names.find(column); kept != new_names.end()) {
        column = kept->second;
      } else if (!column.empty()) {
        table.retire(i);
      }
    }
    for (const auto& [column, form] : converted) {
      const std::optional<std::size_t> slot = table.slot_of(column);
      if (slot && table.slots[*slot].form == form) table.convert(*slot);
    }
  });
  fit(*change.after);
  change.effect == DdlEffect::rows_gone || is_strange ? doubt(name) : require_scan(name);
}

}  // namespace tailrace
