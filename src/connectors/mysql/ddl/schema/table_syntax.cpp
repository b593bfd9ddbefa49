// The clauses of CREATE TABLE and ALTER TABLE, as sql_yacc.yy of either server has them.
#include <fmt/format.h>

#include "base/text/text.h"
#include "connectors/mysql/ddl/ddl.h"
#include "connectors/mysql/ddl/schema/syntax.h"

namespace tailrace::mysql {
namespace syntax {

void read_reference(SqlTokens& sql, const TableName& table, ForeignKeyEdit key,
                    const std::string& index_name, TableEdit& edit) {
  take_reference(sql, table, key.key);
  DeclaredIndex index{.name = index_name, .is_implicit = true};
  for (const std::string& column : key.key.columns) index.parts.push_back({column});
  edit.indexes.push_back({std::move(index), key.is_conditional, false, key.known_as});
  edit.foreign_keys.push_back(std::move(key));
}

namespace {

using IndexKind = DeclaredIndex::Kind;
using DropKind = TableEdit::Drop::Kind;

void read_index_parts(SqlTokens& sql, DeclaredIndex& index) {
  expect(sql, '(');
  do {
    if (index.parts.size() == max_table_keys) throw CannotFollow{"a key has too many parts"};
    DeclaredIndex::Part& part = index.parts.emplace_back();
    if (sql.at('(')) {
      take_brackets(sql);
    } else {
      part.column = take_identifier(sql);
    }
    if (sql.accept('(')) {
      part.prefix = take_count(sql);
      expect(sql, ')');
    }
    part.is_descending = sql.at("DESC");
    sql.accept_any({"ASC", "DESC"});
  } while (sql.accept(','));
  expect(sql, ')');
}

void read_index_options(SqlTokens& sql, DeclaredIndex& index) {
  for (;;) {
    if (sql.accept_any({"USING", "TYPE"})) {
      index.is_hash = sql.at("HASH");
      take_identifier(sql);
    } else if (sql.accept_any({"KEY_BLOCK_SIZE", "COMMENT", "ENGINE_ATTRIBUTE",
                               "SECONDARY_ENGINE_ATTRIBUTE"}) ||
               sql.accept_phrase({"WITH", "PARSER"})) {
      skip_value(sql);
    } else if (!sql.accept_any({"VISIBLE", "INVISIBLE", "IGNORED"}) &&
               !sql.accept_phrase({"NOT", "IGNORED"}) && !accept_engine_option(sql)) {
      return;
    }
  }
}

// Nothing, and `sql` unmoved, unless an index comes next.
std::optional<IndexKind> accept_index_kind(SqlTokens& sql) {
  if (sql.accept_phrase({"PRIMARY", "KEY"})) return IndexKind::primary;
  if (sql.accept_any({"INDEX", "KEY"}) || sql.accept_phrase({"VECTOR", "INDEX"}) ||
      sql.accept_phrase({"VECTOR", "KEY"})) {
    return IndexKind::plain;
  }
  const IndexKind kind = sql.at("UNIQUE")     ? IndexKind::unique
                         : sql.at("FULLTEXT") ? IndexKind::fulltext
                                              : IndexKind::spatial;
  if (!sql.accept_any({"UNIQUE", "FULLTEXT", "SPATIAL"})) return std::nullopt;
  sql.accept_any({"INDEX", "KEY"});
  return kind;
}

bool may_do_nothing(SqlTokens clause) {
  if (clause.at_any({"DISABLE", "ENABLE", "ALGORITHM", "LOCK"})) return true;
  if (!clause.accept_any({"ADD", "DROP"})) return false;
  while (clause.accept_any({"COLUMN", "UNIQUE", "FOREIGN", "INDEX", "KEY"})) {
  }
  return clause.at("IF");
}

class Clauses {
 public:
  Clauses(SqlTokens& sql, const TableName& table) : sql_{sql}, table_{table} {}

  TableEdit read_create() {
    read_elements(false);
    while (!at_statement_end(sql_) && !sql_.at("PARTITION")) {
      if (!sql_.accept(',') && !sql_.accept_phrase({"START", "TRANSACTION"})) read_option();
    }
    return std::move(edit_);
  }

  TableEdit read_alter() {
    edit_.may_do_nothing = edit_.only_renames = true;
    while (!at_statement_end(sql_) && !at_partitioning()) {
      count_clause();
      edit_.may_do_nothing &= may_do_nothing(sql_);
      edit_.only_renames &= sql_.at_any({"RENAME", "DISABLE", "ENABLE"});

      read_alteration();
      if (!at_statement_end(sql_) && !at_partitioning()) expect(sql_, ',');
    }
    edit_.may_do_nothing &= at_statement_end(sql_);
    return std::move(edit_);
  }

 private:
  void count_clause() {
    if (++clauses_ > max_edit_clauses || edit_.indexes.size() > max_table_keys) {
      throw CannotFollow{
          fmt::format("it has over {} clauses or {} keys", max_edit_clauses, max_table_keys)};
    }
  }

  // These end the statement, and leave the definition as it is.
  [[nodiscard]] bool at_partitioning() const {
    SqlTokens ahead = sql_;
    return ahead.accept_any({"PARTITION", "REMOVE", "TRUNCATE", "COALESCE", "REORGANIZE",
                             "EXCHANGE", "ANALYZE", "CHECK", "OPTIMIZE", "REBUILD", "REPAIR",
                             "DISCARD", "IMPORT"}) ||
           ahead.accept_phrase({"CONVERT", "TABLE"}) ||
           (ahead.accept_any({"ADD", "DROP", "CONVERT"}) && ahead.at("PARTITION"));
  }

  void read_elements(bool is_conditional) {
    expect(sql_, '(');
    do {
      count_clause();
      if (!accept_constraint())
        read_column(sql_, table_, {.is_conditional = is_conditional}, edit_);
    } while (sql_.accept(','));
    expect(sql_, ')');
  }

  bool accept_constraint() {
    std::string name;
    const bool has_keyword = sql_.accept("CONSTRAINT");
    if (has_keyword) {
      std::ignore = accept_if_not_exists(sql_);
      if (!sql_.at_any({"PRIMARY", "UNIQUE", "FOREIGN", "CHECK"})) name = take_identifier(sql_);
    }
    if (const std::optional<IndexKind> kind = accept_index_kind(sql_)) {
      read_index(*kind, name);
    } else if (sql_.accept_phrase({"FOREIGN", "KEY"})) {
      read_foreign_key(name);
    } else if (sql_.accept("CHECK")) {
      take_brackets(sql_);
      std::ignore = sql_.accept("ENFORCED") || sql_.accept_phrase({"NOT", "ENFORCED"});
    } else if (sql_.accept_phrase({"PERIOD", "FOR"}) ||
               sql_.accept_phrase({"PERIOD", "IF", "NOT", "EXISTS", "FOR"})) {
      take_identifier(sql_);
      DeclaredIndex period;
      read_index_parts(sql_, period);
      for (DeclaredIndex::Part& part : period.parts)
        edit_.period_columns.push_back(std::move(part.column));
    } else {
      if (has_keyword) unexpected(sql_);
      return false;
    }
    return true;
  }

  void read_index(IndexKind kind, const std::string& constraint) {
    IndexEdit added{DeclaredIndex{.name = constraint, .kind = kind}, accept_if_not_exists(sql_)};
    if (!sql_.at('(') && !sql_.at("USING")) added.index.name = take_identifier(sql_);
    read_index_options(sql_, added.index);
    read_index_parts(sql_, added.index);
    read_index_options(sql_, added.index);
    edit_.indexes.push_back(std::move(added));
  }

  void read_foreign_key(const std::string& constraint) {
    ForeignKeyEdit added{.is_conditional = accept_if_not_exists(sql_)};
    DeclaredIndex index;
    if (!sql_.at('(')) index.name = take_identifier(sql_);
    added.known_as = index.name;
    if (!constraint.empty()) index.name = constraint;
    added.key.name = sql_.context().flavor == Flavor::mariadb ? index.name : constraint;
    read_index_parts(sql_, index);
    for (DeclaredIndex::Part& part : index.parts)
      added.key.columns.push_back(std::move(part.column));
    expect(sql_, "REFERENCES");
    read_reference(sql_, table_, std::move(added), index.name, edit_);
  }

  void read_alteration() {
    if (sql_.accept("ADD")) return read_addition();
    if (sql_.accept("DROP")) return read_removal();
    if (sql_.at_any({"CHANGE", "MODIFY"})) return read_redefinition();
    if (sql_.accept("ALTER")) return read_adjustment();
    if (sql_.accept("RENAME")) return read_renaming();
    if (sql_.accept_phrase({"CONVERT", "TO"})) {
      while (accept_charset(sql_, edit_.converted_to)) {
      }
    } else if (sql_.accept_phrase({"ORDER", "BY"})) {
      do {
        take_identifier(sql_);
        sql_.accept_any({"ASC", "DESC"});
      } while (sql_.accept(','));
    } else {
      do read_option();
      while (!at_statement_end(sql_) && !sql_.at(',') && !at_partitioning());
    }
  }

  void read_addition() {
    if (sql_.accept_phrase({"SYSTEM", "VERSIONING"})) {
      edit_.is_versioned = true;
      return;
    }
    if (!sql_.accept("COLUMN") && accept_constraint()) return;
    const bool is_conditional = accept_if_not_exists(sql_);
    if (sql_.at('(')) return read_elements(is_conditional);
    read_column(sql_, table_, {.is_conditional = is_conditional}, edit_);
  }

  void read_removal() {
    if (sql_.accept_phrase({"SYSTEM", "VERSIONING"})) {
      edit_.is_versioned = false;
    } else if (sql_.accept_phrase({"PRIMARY", "KEY"})) {
      edit_.drops.push_back({DropKind::index, "PRIMARY"});
    } else if (sql_.accept("CHECK") || sql_.accept_phrase({"PERIOD", "FOR"}) ||
               sql_.accept_phrase({"PERIOD", "IF", "EXISTS", "FOR"})) {
      take_identifier(sql_);
    } else {
      TableEdit::Drop drop{sql_.accept_any({"INDEX", "KEY"})        ? DropKind::index
                           : sql_.accept_phrase({"FOREIGN", "KEY"}) ? DropKind::foreign_key
                           : sql_.accept("CONSTRAINT")              ? DropKind::constraint
                                                                    : DropKind::column};
      sql_.accept("COLUMN");
      drop.is_conditional = accept_if_exists(sql_);
      drop.name = take_identifier(sql_);
      sql_.accept_any({"RESTRICT", "CASCADE"});
      edit_.drops.push_back(std::move(drop));
    }
  }

  void read_redefinition() {
    const bool has_two_names = sql_.at("CHANGE");
    sql_.next();
    sql_.accept("COLUMN");
    ColumnEdit column{.is_conditional = accept_if_exists(sql_)};
    SqlTokens ahead = sql_;
    column.old_name = take_identifier(has_two_names ? sql_ : ahead);
    read_column(sql_, table_, std::move(column), edit_);
  }

  void read_adjustment() {
    const bool is_column = !sql_.accept_any({"INDEX", "KEY", "CHECK", "CONSTRAINT"});
    sql_.accept("COLUMN");
    ColumnEdit change{.is_conditional = accept_if_exists(sql_)};
    change.old_name = take_identifier(sql_);
    if (is_column && sql_.accept_phrase({"SET", "DEFAULT"})) {
      read_default(sql_, change.column);
    } else if (!is_column || !sql_.accept_phrase({"DROP", "DEFAULT"})) {
      sql_.accept_any({"SET", "NOT"});
      if (!sql_.accept_any({"VISIBLE", "INVISIBLE", "IGNORED", "ENFORCED"})) unexpected(sql_);
      return;
    }
    edit_.defaults.push_back(std::move(change));
  }

  void read_renaming() {
    const bool is_column = sql_.accept("COLUMN");
    if (!is_column && !sql_.accept_any({"INDEX", "KEY"})) {
      if (!sql_.accept_any({"TO", "AS"})) sql_.accept('=');
      edit_.new_name = take_table_name(sql_);
      return;
    }

    edit_.only_renames = false;
    TableEdit::Rename rename{.is_conditional = accept_if_exists(sql_)};
    rename.name = take_identifier(sql_);
    expect(sql_, "TO");
    rename.to = take_identifier(sql_);
    (is_column ? edit_.renamed_columns : edit_.renamed_indexes).push_back(std::move(rename));
  }

  void read_option() {
    sql_.accept("DEFAULT");
    if (accept_charset(sql_, edit_.charset)) return;
    if (sql_.accept("ENGINE") || sql_.accept_phrase({"STORAGE", "ENGINE"})) {
      sql_.accept('=');
      edit_.engine = lower_case(take_identifier(sql_));
    } else if (sql_.accept_phrase({"WITH", "SYSTEM", "VERSIONING"})) {
      edit_.is_versioned = true;
    } else if (sql_.accept_any({"DISABLE", "ENABLE", "WITH", "WITHOUT"})) {
      if (!sql_.accept_any({"KEYS", "VALIDATION"})) unexpected(sql_);
    } else if (accept_storage_option(sql_)) {
      skip_value(sql_);
    } else if (!sql_.accept_any({"FORCE", "SECONDARY_LOAD", "SECONDARY_UNLOAD"}) &&
               !accept_engine_option(sql_)) {
      unexpected(sql_);
    }
  }

  SqlTokens& sql_;
  const TableName& table_;
  TableEdit edit_;
  std::size_t clauses_ = 0;
};

}  // namespace
}  // namespace syntax

TableEdit read_create_table(SqlTokens& sql, const TableName& table) {
  return syntax::Clauses{sql, table}.read_create();
}

TableEdit read_alter_table(SqlTokens& sql, const TableName& table) {
  return syntax::Clauses{sql, table}.read_alter();
}

TableEdit read_create_index(SqlTokens& sql, TableName& table) {
  using namespace syntax;
  IndexEdit added{.replaces = sql.accept_phrase({"OR", "REPLACE"})};
  const std::optional<IndexKind> kind = accept_index_kind(sql);
  if (!kind) unexpected(sql);
  added.index.kind = *kind;
  added.is_conditional = accept_if_not_exists(sql);
  added.index.name = take_identifier(sql);
  read_index_options(sql, added.index);
  expect(sql, "ON");
  table = take_table_name(sql);
  read_index_parts(sql, added.index);
  skip_lock_timeout(sql);
  read_index_options(sql, added.index);
  while (sql.accept_any({"ALGORITHM", "LOCK"})) skip_value(sql);
  if (!at_statement_end(sql)) unexpected(sql);
  return {.indexes = {added}, .may_do_nothing = added.is_conditional};
}

std::string read_database_options(SqlTokens& sql) {
  using namespace syntax;
  std::string charset;
  while (!at_statement_end(sql)) {
    sql.accept("DEFAULT");
    if (accept_charset(sql, charset)) continue;
    if (!sql.accept_any({"COMMENT", "ENCRYPTION"}) && !sql.accept_phrase({"READ", "ONLY"}))
      unexpected(sql);
    skip_value(sql);
  }
  return charset;
}

}  // namespace tailrace::mysql
