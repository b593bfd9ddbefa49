#include "connectors/mysql/sink/ddl/repeatable.h"

#include <algorithm>

#include "connectors/mysql/ddl/ddl.h"
#include "connectors/mysql/ddl/schema/syntax.h"
#include "connectors/mysql/ddl/schema/table_edit.h"

namespace tailrace::mysql {
namespace {

using RowEffect = SchemaChange::Effect;

SqlTokens first_word(const DdlStatement& ddl, const SqlContext& context) {
  SqlTokens sql{ddl.text, context};
  while (sql.accept_phrase({"SET", "STATEMENT"})) sql.skip_past("FOR");
  return sql;
}

bool has_any_word(const DdlStatement& ddl, std::initializer_list<std::string_view> words) {
  const SqlContext context = context_of(ddl);
  SqlTokens sql = first_word(ddl, context);
  while (!sql.at_end() && !sql.at_any(words)) sql.next();
  return !sql.at_end();
}

// It has no function but a few harmless ones, and nothing of its session but the time.
bool is_fixed_expression(const std::string& expression) {
  const SqlContext context;
  for (SqlTokens sql{expression, context}; !sql.at_end();) {
    if (sql.at('@') || sql.at('.') ||
        sql.at_any({"CURRENT_USER", "CURRENT_ROLE", "NEXT", "PREVIOUS", "SYSDATE"})) {
      return false;
    }
    const bool is_unknown =
        (sql.at_word() || sql.at_quoted()) &&
        !sql.at_any({"NOW", "CURRENT_TIMESTAMP", "CURRENT_DATE", "CURDATE", "CURTIME",
                     "UTC_TIMESTAMP", "JSON_ARRAY", "JSON_OBJECT", "CONCAT", "POINT"});
    sql.next();
    if (is_unknown && sql.at('(')) return false;
  }
  return true;
}

// The two servers round, cut and print differently.
bool converts_values(const Notice& notice) {
  const SchemaChange& change = notice.schema_change;
  return std::ranges::any_of(change.changed_columns, [&](const std::string& name) {
    const auto renamed =
        std::ranges::find(notice.renaming.columns, name, &Renaming::ColumnRename::to);
    const auto old =
        change.before->find(renamed != notice.renaming.columns.end() ? renamed->from : name);
    const auto now = change.after->find(name);
    if (!old || !now) return false;
    Column before = change.before->columns[*old];
    const Column& after = change.after->columns[*now];
    before.name = after.name;
    before.declared.unlogged = after.declared.unlogged;
    return before != after;
  });
}

Repeat judge_new_values(const DdlStatement& ddl, const Notice& notice, const RepeatFacts& facts) {
  if (!facts.has_time_zone || (facts.target != ddl.flavor && converts_values(notice)))
    return Repeat::definition_only;
  const TableEdit edit = edit_of(ddl).value_or(TableEdit{});
  const auto is_unforeseeable = [&](const ColumnEdit& each) {
    const DeclaredColumn& column = each.column;
    if (std::ranges::count(notice.schema_change.changed_columns, column.name) == 0) return false;
    return column.is_auto_increment ||
           (column.default_kind == DeclaredColumn::Default::expression &&
            !is_fixed_expression(column.default_text));
  };
  const auto is_new_default = [&](const ColumnEdit& each) {
    return each.column.default_kind == DeclaredColumn::Default::expression;
  };
  return std::ranges::any_of(edit.columns, is_unforeseeable) ||
                 std::ranges::any_of(edit.defaults, is_new_default)
             ? Repeat::definition_only
             : Repeat::exact;
}

}  // namespace

SqlContext context_of(const DdlStatement& ddl) {
  return {.database = ddl.database,
          .sql_mode = ddl.sql_mode,
          .flavor = ddl.flavor,
          .explicit_defaults = ddl.explicit_defaults};
}

std::optional<TableEdit> edit_of(const DdlStatement& ddl) {
  const SqlContext context = context_of(ddl);
  SqlTokens sql = first_word(ddl, context);
  if (!sql.accept("ALTER")) return std::nullopt;
  sql.skip_past("TABLE");
  std::ignore = syntax::accept_if_exists(sql);
  const TableName table = syntax::take_table_name(sql);
  skip_lock_timeout(sql);
  return read_alter_table(sql, table);
}

DdlVerb verb_of(const DdlStatement& ddl) {
  const SqlContext context = context_of(ddl);
  SqlTokens sql = first_word(ddl, context);
  if (sql.accept("RENAME")) return DdlVerb::rename;
  if (sql.accept("TRUNCATE")) return DdlVerb::truncate;
  const bool is_alter = sql.at("ALTER");
  const bool is_create = sql.at("CREATE");
  sql.next();
  sql.accept_phrase({"OR", "REPLACE"});
  if (sql.at("SEQUENCE")) return DdlVerb::on_sequence;
  if (is_alter) {
    try {
      const TableEdit edit = edit_of(ddl).value();
      return edit.only_renames && edit.new_name ? DdlVerb::rename : DdlVerb::alter;
    } catch (const CannotFollow&) {
      return DdlVerb::alter;
    }
  }
  if (!sql.at_any({"TABLE", "TABLES", "DATABASE", "SCHEMA"})) return DdlVerb::alter;
  // A CREATE OR REPLACE that has failed has dropped its table.
  return is_create && sql.at("TABLE") && !ddl.has_failed ? DdlVerb::create : DdlVerb::drop;
}

bool may_change_table(DdlVerb verb, const Notice& notice) {
  // Such a name ends with the table that it began with, or with none again.
  if (verb == DdlVerb::rename && notice.kind == Notice::Kind::altered) return false;
  // Checks and partitions are not followed, so an ALTER may have done more than it seems.
  return notice.schema_change.effect != RowEffect::nothing || verb == DdlVerb::alter;
}

Repeat judge_repeat(const DdlStatement& ddl, const RepeatFacts& facts) try {
  if (ddl.has_failed || has_any_word(ddl, {"VERSIONING", "BLACKHOLE"})) return Repeat::never;
  Repeat worst = Repeat::exact;
  for (const Notice& notice : ddl.notices) {
    const SchemaChange& change = notice.schema_change;
    if (change.effect == RowEffect::unknown) return Repeat::never;
    if (notice.kind == Notice::Kind::truncated || notice.kind == Notice::Kind::rewritten) {
      // The two servers hash keys differently.
      if (!facts.has_partitions || facts.target != ddl.flavor ||
          !has_any_word(ddl, {"PARTITION"}) ||
          has_any_word(ddl, {"IGNORE", "TABLESPACE", "CONVERT"})) {
        return Repeat::never;
      }
    } else if (notice.renaming.old_name) {
      // What it has done to the rows besides is not told.
      const TableEdit edit = edit_of(ddl).value_or(TableEdit{});
      if (!edit.columns.empty() || !edit.converted_to.empty() || has_any_word(ddl, {"IGNORE"}))
        worst = Repeat::definition_only;
    } else if (change.effect == RowEffect::values_changed) {
      worst = std::max(worst, judge_new_values(ddl, notice, facts));
    }
  }
  return worst;
} catch (const CannotFollow&) {
  return Repeat::never;
}

}  // namespace tailrace::mysql
