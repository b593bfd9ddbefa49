// The columns after an edit. First the old ones are walked: DROP, CHANGE, MODIFY and RENAME all
// name those, so two can swap names. Then new and moved ones are placed from left to right, and
// AFTER names a column of the list as it then stands.
#include <algorithm>

#include <fmt/format.h>

#include "change/table_filter.h"
#include "connectors/mysql/ddl/schema/edit_rules.h"

namespace tailrace::mysql {
namespace {

[[noreturn]] void throw_no_column(const std::string& name) {
  throw CannotFollow{"it names a column " + name + ", which the table does not seem to have"};
}

// MariaDB judges IF EXISTS and IF NOT EXISTS by the table as it was.
void drop_conditional_clauses(const DeclaredTable& before, TableEdit& edit) {
  std::vector<ColumnEdit> kept;
  for (ColumnEdit& each : edit.columns) {
    const auto is_namesake = [&](const ColumnEdit& other) {
      return is_same_name(other.column.name, each.column.name);
    };
    const bool is_void =
        each.is_conditional && (each.old_name.empty() ? before.find(each.column.name) != nullptr ||
                                                            std::ranges::any_of(kept, is_namesake)
                                                      : before.find(each.old_name) == nullptr);
    if (!is_void) kept.push_back(std::move(each));
  }
  edit.columns = std::move(kept);
}

class ColumnWalk {
 public:
  ColumnWalk(const DeclaredTable& before, TableEdit& edit, DeclaredTable& after)
      : before_{before}, edit_{edit}, after_{after}, columns_{after.columns} {}

  void run() {
    for (const DeclaredColumn& old : before_.columns) carry_over(old);
    for (const TableEdit::Drop& drop : edit_.drops) {
      if (drop.kind == TableEdit::Drop::Kind::column && !drop.is_conditional)
        require_old(drop.name);
    }
    for (const TableEdit::Rename& rename : edit_.renamed_columns) {
      if (!rename.is_conditional) require_old(rename.name);
    }
    for (ColumnEdit& each : edit_.columns) place(each);
    for (const ColumnEdit& each : edit_.defaults) set_default(each);
  }

 private:
  void require_old(const std::string& name) const {
    if (before_.find(name) == nullptr) throw_no_column(name);
  }

  void carry_over(const DeclaredColumn& old) {
    if (std::ranges::any_of(edit_.drops, [&](const TableEdit::Drop& drop) {
          return drop.kind == TableEdit::Drop::Kind::column && is_same_name(drop.name, old.name);
        })) {
      return;
    }
    const auto changed = std::ranges::find_if(edit_.columns, [&](const ColumnEdit& each) {
      return is_same_name(each.old_name, old.name);
    });
    if (changed != edit_.columns.end()) {
      changed->column.id = old.id;
      if (!edit_.converted_to.empty() && after_.flavor == Flavor::mysql)
        keep_blob_size(old, changed->column);
      columns_.push_back(changed->column);
      return;
    }
    DeclaredColumn& column = columns_.emplace_back(old);
    const auto renamed = find_named(edit_.renamed_columns, old.name);
    if (renamed != edit_.renamed_columns.end()) column.name = renamed->to;
    if (!edit_.converted_to.empty()) convert_column(column, edit_.converted_to, after_.flavor);
  }

  void place(ColumnEdit& each) {
    const bool is_moved = each.is_first || !each.after.empty();
    if (each.column.id != 0) {
      if (!is_moved) return;
      std::erase_if(columns_,
                    [&](const DeclaredColumn& other) { return other.id == each.column.id; });
    } else if (each.old_name.empty()) {
      each.column.id = ++after_.last_id;
    } else {
      // MariaDB lets a clause redefine a column that the same statement has added.
      const auto added = std::ranges::find_if(columns_, [&](const DeclaredColumn& other) {
        return other.id > before_.last_id && is_same_name(other.name, each.column.name);
      });
      if (added == columns_.end()) throw_no_column(each.old_name);
      each.column.id = added->id;
      columns_.erase(added);
    }
    auto at = each.is_first ? columns_.begin() : columns_.end();
    if (!each.after.empty()) {
      at = find_named(columns_, each.after);
      if (at == columns_.end()) throw_no_column(each.after);
      ++at;
    }
    columns_.insert(at, each.column);
  }

  void set_default(const ColumnEdit& change) {
    const DeclaredColumn* old = before_.find(change.old_name);
    auto column =
        old != nullptr ? std::ranges::find(columns_, old->id, &DeclaredColumn::id) : columns_.end();
    if (column == columns_.end()) column = find_named(columns_, change.old_name);
    if (column == columns_.end())
      return change.is_conditional ? void() : throw_no_column(change.old_name);

    column->default_kind = change.column.default_kind;
    column->default_text = change.column.default_text;
  }

  const DeclaredTable& before_;
  TableEdit& edit_;
  DeclaredTable& after_;
  std::vector<DeclaredColumn>& columns_;
};

bool is_in_primary_key(const DeclaredColumn& column, const DeclaredTable& table) {
  const auto primary = find_named(table.indexes, "PRIMARY");
  return primary != table.indexes.end() &&
         std::ranges::count(primary->parts, column.name, &DeclaredIndex::Part::column) != 0;
}

// Without explicit_defaults_for_timestamp the first TIMESTAMP follows the clock, and others start
// at zero. MariaDB may do so to one that the statement does not name, by state that no log shows.
void add_time_defaults(const TableEdit& edit, const SqlContext& context, DeclaredTable& table) {
  using enum DeclaredColumn::Default;
  const bool is_mariadb = table.flavor == Flavor::mariadb;
  const auto first = std::ranges::find(table.columns, "timestamp", &DeclaredColumn::type);
  for (DeclaredColumn& column : table.columns) {
    const bool is_implicit = column.type == "timestamp" && !context.explicit_defaults;
    if (!is_implicit && !(is_mariadb && column.is_set_on_update)) continue;
    if (!column.not_null || column.default_kind != none || !column.generated.empty()) continue;
    const auto stated = std::ranges::find(edit.columns, column.id,
                                          [](const ColumnEdit& each) { return each.column.id; });
    if (stated == edit.columns.end()) {
      if (is_mariadb) column.default_kind = unknown;
    } else if (is_implicit && &column == &*first && stated->column.not_null &&
               !column.is_set_on_update) {
      column.is_set_on_update = true;
      column.default_kind = now;
    } else if (is_mariadb || !is_in_primary_key(column, table)) {
      column.default_kind = literal;
      column.default_text = "0000-00-00 00:00:00";
    }
  }
}

void apply_versioning(const DeclaredTable& before, const TableEdit& edit, DeclaredTable& after) {
  if (const DeclaredColumn* old = before.find(before.row_end)) {
    const auto same = std::ranges::find(after.columns, old->id, &DeclaredColumn::id);
    if (same != after.columns.end()) after.row_end = same->name;
  }
  if (edit.is_versioned == true && after.row_end.empty()) after.row_end = "row_end";
  if (!edit.row_end.empty()) after.row_end = edit.row_end;
  if (edit.is_versioned == false) after.row_end.clear();
  if (after.row_end != "row_end" && !after.row_end.empty() &&
      after.find(after.row_end) == nullptr) {
    throw CannotFollow{"it drops the columns of a table's versioning"};
  }
  for (const std::string& name : edit.period_columns) {
    const auto column = find_named(after.columns, name);
    if (column == after.columns.end()) throw_no_column(name);
    column->not_null = true;
  }
}

void require_valid_columns(const DeclaredTable& table) {
  if (table.columns.empty() || table.columns.size() > max_table_columns) {
    throw CannotFollow{fmt::format("a table must have 1 to {} columns", max_table_columns)};
  }
  std::set<std::string> names;
  for (const DeclaredColumn& column : table.columns) {
    if (column.name.empty() || !names.insert(fold_case(column.name)).second) {
      throw CannotFollow{"it adds a column " + column.name +
                         ", which the table seems to have already"};
    }
  }
}

}  // namespace

DeclaredTable apply_edit(const DeclaredTable& before, TableEdit edit, const TableName& name,
                         const std::string& database_charset, const SqlContext& context) {
  if (edit.only_renames) return before;
  const bool is_new = before.columns.empty();
  for (std::string* charset : {&edit.charset, &edit.converted_to}) {
    if (*charset != "default") continue;
    if (database_charset.empty() && !is_new)
      throw CannotFollow{"the charset of its database is unknown"};
    *charset = database_charset;
  }
  DeclaredTable after = before;
  after.columns.clear();
  if (is_new) after.charset = database_charset;
  if (!edit.converted_to.empty()) after.charset = edit.converted_to;
  if (!edit.charset.empty()) after.charset = edit.charset;
  if (!edit.engine.empty()) after.engine = edit.engine == "heap" ? "memory" : edit.engine;

  drop_conditional_clauses(before, edit);
  for (ColumnEdit& each : edit.columns) settle_column(each, after, edit.converted_to, context);
  ColumnWalk{before, edit, after}.run();
  require_valid_columns(after);
  apply_versioning(before, edit, after);
  apply_keys(before, edit, name, after);
  if (!edit.may_do_nothing || after != before) add_time_defaults(edit, context, after);
  return after;
}

}  // namespace tailrace::mysql
