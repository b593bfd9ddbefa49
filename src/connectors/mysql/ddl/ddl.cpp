#include "connectors/mysql/ddl/ddl.h"

#include <map>
#include <set>
#include <utility>

namespace tailrace::mysql {
namespace {

using enum Notice::Kind;

Statement ddl_with(std::vector<TableEffect> effects) {
  if (effects.empty()) return unrecognised();
  return {.kind = Statement::Kind::ddl, .effects = std::move(effects)};
}

// `effect` on the table whose name comes next.
Statement on_next_table(SqlTokens& sql, TableEffect effect) {
  std::optional<TableName> table = sql.take_table();
  if (!table) return unrecognised();
  effect.table = std::move(*table);
  return ddl_with({std::move(effect)});
}

Statement drop_database(SqlTokens& sql) {
  std::optional<std::string> name = sql.take_text();
  if (!name) return unrecognised();
  return ddl_with({{{std::move(*name), ""}, dropped, true}});
}

// Objects that hold no rows, or a word that only their definitions start with. What follows is
// not read, so a body full of DML does not matter.
Statement other_object(SqlTokens sql) {
  if (sql.accept_any({"DATABASE", "SCHEMA"})) {
    return {.kind = Statement::Kind::harmless, .database = take_database_name(sql)};
  }
  const bool is_harmless =
      sql.at_any({"AGGREGATE", "ALGORITHM", "DEFINER", "EVENT",   "FUNCTION", "INSTANCE",
                  "JSON",      "LIBRARY",   "LOGFILE", "MASKING", "PACKAGE",  "PROCEDURE",
                  "RESOURCE",  "ROLE",      "SERVER",  "SPATIAL", "SQL",      "TABLESPACE",
                  "TEMPORARY", "TRIGGER",   "UNDO",    "USER",    "VIEW"});
  return is_harmless ? Statement{.kind = Statement::Kind::harmless} : unrecognised();
}

// These words are reserved, and only the bounds of a partition use one outside a query.
bool accept_query_start(SqlTokens& sql) {
  if (sql.accept("VALUES")) return !sql.at_any({"LESS", "IN"});
  return sql.accept_any({"SELECT", "TABLE"});
}

// Where the rows of CREATE ... SELECT are logged, the server writes a plain CREATE before them.
// So a query that is still in the text brought rows that are not.
Statement create_table(SqlTokens& sql, bool replaces) {
  const bool may_exist = sql.accept_phrase({"IF", "NOT", "EXISTS"});
  Statement statement = on_next_table(
      sql,
      {.kind = replaces ? dropped : created, .redefines = replaces, .is_new_table = !may_exist});
  for (TableEffect& effect : statement.effects) {
    effect.added_keys = read_foreign_keys(sql, effect.table);
  }
  while (!statement.effects.empty() && !sql.at_end()) {
    if (accept_query_start(sql)) {
      statement.effects[0].kind = rewritten;
      statement.targets = {statement.effects[0].table};
      break;
    }
    if (sql.accept_phrase({"START", "TRANSACTION"})) {
      statement.starts_transaction = true;
    } else {
      sql.next();
    }
  }
  return statement;
}

std::optional<TableName> take_mirrored_table(SqlTokens& sql) {
  if (!sql.skip_past("TRIGGER")) return std::nullopt;
  const std::optional<TableName> trigger = sql.take_table();
  if (!trigger || !trigger->table.starts_with("pt_osc_") || !sql.skip_past("ON"))
    return std::nullopt;
  return sql.take_table();
}

Statement create(SqlTokens& sql) {
  const bool replaces = sql.accept_phrase({"OR", "REPLACE"});
  if (sql.accept_any({"TABLE", "SEQUENCE"})) return create_table(sql, replaces);
  if (sql.accept_phrase({"TEMPORARY", "TABLE"})) {
    // A temporary table's rows do not matter, but its query may call a function that writes others.
    Statement made = create_table(sql, replaces);
    Statement statement{
        .kind = made.targets.empty() ? Statement::Kind::harmless : Statement::Kind::dml,
        .targets = std::move(made.targets)};
    if (!made.effects.empty()) statement.temporary_table = made.effects.front().table;
    return statement;
  }
  if (replaces && sql.accept_any({"DATABASE", "SCHEMA"})) return drop_database(sql);

  SqlTokens index = sql;
  const bool is_unique = index.accept("UNIQUE");
  index.accept_any({"FULLTEXT", "SPATIAL", "VECTOR"});
  if (!index.accept("INDEX")) {
    Statement other = other_object(sql);
    other.mirrored_table = take_mirrored_table(sql);
    return other;
  }
  index.skip_past("ON");
  return on_next_table(index, {.kind = altered, .redefines = is_unique || replaces});
}

Statement alter(SqlTokens& sql) {
  if (sql.accept("SEQUENCE")) {
    sql.accept_phrase({"IF", "EXISTS"});
    return on_next_table(sql, {.kind = rewritten});  // A sequence's settings are its one row.
  }
  bool ignores_errors = false;
  for (; sql.at_any({"ONLINE", "IGNORE"}); sql.next()) ignores_errors |= sql.at("IGNORE");
  if (!sql.accept("TABLE")) return other_object(sql);
  sql.accept_phrase({"IF", "EXISTS"});
  const std::optional<TableName> table = sql.take_table();
  if (!table) return unrecognised();
  skip_lock_timeout(sql);
  return ddl_with(alter_table_effects(sql, *table, ignores_errors));
}

Statement drop_tables(SqlTokens& sql) {
  sql.accept_phrase({"IF", "EXISTS"});
  std::vector<TableEffect> effects;
  std::set<TableName> seen;
  do {
    const std::optional<TableName> table = sql.take_table();
    if (!table) return unrecognised();
    if (seen.insert(*table).second) effects.push_back({*table, dropped, true});
  } while (sql.accept(','));
  return ddl_with(std::move(effects));
}

Statement drop(SqlTokens& sql) {
  if (sql.accept_any({"TABLE", "TABLES", "SEQUENCE"})) return drop_tables(sql);
  if (sql.accept_any({"DATABASE", "SCHEMA"})) {
    sql.accept_phrase({"IF", "EXISTS"});
    return drop_database(sql);
  }
  if (!sql.accept("INDEX")) return other_object(sql);
  const TableEffect effect = dropped_index_effect(sql);
  sql.skip_past("ON");
  return on_next_table(sql, effect);
}

// Follows tables from name to name through one RENAME TABLE, left to right.
class Renames {
 public:
  void apply(const TableName& from, const TableName& to) {
    const Table moved = std::exchange(name(from, true).after, std::nullopt);
    name(to, false).after = moved;
  }

  // One for each name, in the order of their first mention.
  [[nodiscard]] std::vector<TableEffect> net_effects() const {
    std::vector<TableEffect> effects;
    for (const auto& [table, before, after] : names_) {
      const Notice::Kind kind = before == after ? altered
                                : !after        ? dropped
                                : !before       ? arrived
                                                : swapped;
      effects.push_back({table, kind, kind != altered});
      effects.back().renaming.is_renamed_away = before && before != after;
      if (after && after != before) effects.back().renaming.old_name = names_[*after].table;
    }
    return effects;
  }

 private:
  // A table is known by the index of the name that it started with.
  using Table = std::optional<std::size_t>;

  struct Name {
    TableName table;
    Table before;
    Table after;
  };

  // The statement succeeded, so a name was in use if it is first mentioned as a source.
  Name& name(const TableName& table, bool is_source) {
    const auto [entry, is_new] = indexes_.try_emplace(table, names_.size());
    if (is_new) {
      const Table holder = is_source ? Table{entry->second} : std::nullopt;
      names_.push_back({table, holder, holder});
    }
    return names_[entry->second];
  }

  std::vector<Name> names_;
  std::map<TableName, std::size_t> indexes_;
};

Statement rename(SqlTokens& sql) {
  if (!sql.accept_any({"TABLE", "TABLES"})) return other_object(sql);
  sql.accept_phrase({"IF", "EXISTS"});
  Renames renames;
  do {
    const std::optional<TableName> from = sql.take_table();
    sql.skip_past("TO");
    const std::optional<TableName> to = sql.take_table();
    if (!from || !to) return unrecognised();
    renames.apply(*from, *to);
  } while (sql.accept(','));
  return ddl_with(renames.net_effects());
}

}  // namespace

void skip_lock_timeout(SqlTokens& sql) {
  if (sql.accept("NOWAIT") || !sql.accept("WAIT")) return;
  sql.accept('+');
  sql.take_text();
  if (sql.accept('.')) sql.take_text();
}

std::string take_database_name(SqlTokens& sql) {
  sql.accept_phrase({"IF", "NOT", "EXISTS"});
  SqlTokens ahead = sql;
  // These are not reserved, so they are a name if another option follows.
  const bool may_be_option = ahead.accept_any({"CHARSET", "COMMENT", "ENCRYPTION"});
  const auto at_option = [](const SqlTokens& at) {
    return at.at_any({"DEFAULT", "CHARACTER", "CHAR", "COLLATE", "READ"});
  };
  const bool is_left_out = at_option(sql) || (may_be_option && !ahead.at_end() &&
                                              !at_option(ahead) && !ahead.at("CHARSET"));
  return is_left_out ? std::string{sql.context().database} : sql.take_text().value_or("");
}

std::optional<Statement> classify_ddl(SqlTokens& sql) {
  if (sql.accept("CREATE")) return create(sql);
  if (sql.accept("ALTER")) return alter(sql);
  if (sql.accept("DROP")) return drop(sql);
  if (sql.accept("RENAME")) return rename(sql);
  if (!sql.accept("TRUNCATE")) return std::nullopt;
  sql.accept("TABLE");
  return on_next_table(sql, {.kind = truncated, .empties = true});
}

}  // namespace tailrace::mysql
