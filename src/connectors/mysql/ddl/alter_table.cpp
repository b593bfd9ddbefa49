#include <algorithm>

#include "base/text/text.h"
#include "connectors/mysql/ddl/ddl.h"

namespace tailrace::mysql {
namespace {

using enum Notice::Kind;

// Reads the first words of each clause. One that it does not know counts as redefining the table.
class AlterClauses {
 public:
  AlterClauses(SqlTokens& sql, const TableName& table, Notice::Kind at_least)
      : sql_{sql}, effect_{table, at_least} {}

  std::vector<TableEffect> read() {
    effect_.added_keys = read_foreign_keys(sql_, effect_.table);
    while (!sql_.at_end() && !read_partition_command()) {
      read_clause();
      while (!sql_.at_end() && !sql_.accept(',')) sql_.skip();
    }
    if (name_unreadable_) return {};
    if (new_name_ && *new_name_ != effect_.table) {
      TableEffect arrival = effect_;
      arrival.table = *new_name_;
      arrival.kind = arrived;
      arrival.redefines = true;
      arrival.renaming.old_name = effect_.table;
      return {{effect_.table, dropped, true, {.is_renamed_away = true}}, arrival};
    }
    if (partner_) return {effect_, *partner_};
    return {effect_};
  }

 private:
  // Notice::Kind lists altered, columns_changed, truncated and rewritten from mild to grave.
  void note(Notice::Kind kind) { effect_.kind = std::max(effect_.kind, kind); }
  void redefine(Notice::Kind kind) {
    note(kind);
    effect_.redefines = true;
  }

  std::optional<TableName> take_table() {
    std::optional<TableName> table = sql_.take_table();
    name_unreadable_ |= !table;
    return table;
  }

  // These end the statement, and their commas separate partitions rather than clauses.
  bool read_partition_command() {
    if (sql_.accept_phrase({"DROP", "PARTITION"}) || sql_.accept("TRUNCATE")) {
      note(truncated);
    } else if (sql_.accept_any({"DISCARD", "IMPORT"})) {
      note(rewritten);
    } else if (sql_.accept("EXCHANGE")) {
      read_partner(false);
    } else if (sql_.accept_phrase({"CONVERT", "PARTITION"}) || at_phrase({"CONVERT", "TABLE"})) {
      read_partner(true);
    } else if (sql_.accept("REORGANIZE")) {
      // Rows whose value is in none of the new lists are deleted.
      while (!sql_.at_end() && !at_phrase({"VALUES", "IN"})) sql_.next();
      if (!sql_.at_end()) note(rewritten);
    } else {
      return at_phrase({"ADD", "PARTITION"}) ||
             sql_.at_any({"ANALYZE", "CHECK", "COALESCE", "OPTIMIZE", "REBUILD", "REPAIR"});
    }
    return true;
  }

  [[nodiscard]] bool at_phrase(std::initializer_list<std::string_view> keywords) const {
    return SqlTokens{sql_}.accept_phrase(keywords);
  }

  // The table that trades rows with a partition.
  void read_partner(bool comes_or_goes) {
    note(rewritten);
    sql_.skip_past("TABLE");
    if (const auto table = take_table()) partner_ = {*table, rewritten, comes_or_goes};
  }

  void read_clause() {
    if (sql_.accept("ADD")) return read_add();
    if (sql_.accept("DROP")) return read_drop();
    if (sql_.accept("RENAME")) return read_rename();
    if (sql_.accept("CHANGE")) return read_column_rename();
    if (sql_.accept("MODIFY")) return read_column_order(take_name(sql_));
    if (sql_.accept("CONVERT")) return redefine(columns_changed);
    // A default, or whether a column is visible, an index used or a check enforced.
    if (sql_.accept("ALTER")) return;
    while (!sql_.at_end() && !sql_.at(',') && !sql_.at_any({"PARTITION", "ORDER"})) read_option();
  }

  void read_add() {
    if (sql_.accept("CONSTRAINT")) {
      sql_.accept_phrase({"IF", "NOT", "EXISTS"});
      if (!sql_.at_any({"PRIMARY", "UNIQUE", "FOREIGN", "CHECK"})) sql_.next();
    }
    // A unique key may come to stand in for a missing primary key.
    if (sql_.accept("UNIQUE")) return redefine(altered);
    if (sql_.accept_any({"INDEX", "KEY", "FULLTEXT", "SPATIAL", "FOREIGN", "CHECK"})) return;
    // VECTOR is not reserved, so it may be a new column's name.
    if (sql_.accept("VECTOR") && (sql_.at_any({"INDEX", "KEY"}) || sql_.at('('))) return;
    redefine(columns_changed);
  }

  void read_drop() {
    if (sql_.accept("CHECK")) return;
    if (sql_.accept_phrase({"FOREIGN", "KEY"}))
      return effect_.dropped_keys.push_back(take_name(sql_));
    const bool is_constraint = sql_.accept("CONSTRAINT");
    if (is_constraint) {
      SqlTokens ahead = sql_;
      effect_.dropped_keys.push_back(take_name(ahead));
    }
    if (is_constraint || sql_.accept_any({"INDEX", "KEY"})) {
      return redefine(dropped_index_effect(sql_).kind);
    }
    redefine(columns_changed);
    if (at_phrase({"SYSTEM", "VERSIONING"}) || at_phrase({"PERIOD", "FOR"})) return;
    if (!sql_.at("PRIMARY")) effect_.renaming.dropped_columns.push_back(take_name(sql_));
  }

  static std::string take_name(SqlTokens& sql) {
    sql.accept("COLUMN");
    sql.accept_phrase({"IF", "EXISTS"});
    std::string name = sql.take_text().value_or("");
    while (sql.accept('.')) name = sql.take_text().value_or("");  // MariaDB takes `table.column`.
    return name;
  }

  void read_column_order(const std::string& column) {
    redefine(columns_changed);
    while (!sql_.at_end() && !sql_.at(',') && !sql_.at_any({"FIRST", "AFTER"})) sql_.skip();
    if (sql_.at_any({"FIRST", "AFTER"})) effect_.moved_columns.push_back(column);
  }

  void read_column_rename() {
    std::string from = take_name(sql_);
    sql_.accept("TO");
    std::string to = take_name(sql_);
    read_column_order(to);
    if (from != to) effect_.renaming.columns.push_back({std::move(from), std::move(to)});
  }

  void read_rename() {
    if (sql_.at("COLUMN")) return read_column_rename();
    if (sql_.accept_any({"INDEX", "KEY"})) return;
    if (!sql_.accept_any({"TO", "AS"})) sql_.accept('=');
    new_name_ = take_table();
  }

  // Options need no commas between them.
  void read_option() {
    if (sql_.accept("ENGINE")) return read_engine();
    if (sql_.accept("VERSIONING")) return redefine(columns_changed);
    if (sql_.accept_any({"DEFAULT", "FORCE", "DISABLE", "ENABLE", "KEYS", "WITH", "WITHOUT",
                         "VALIDATION", "REMOVE", "PARTITIONING"}) ||
        sql_.accept(';')) {
      return;
    }
    if (!accept_harmless_setting()) redefine(altered);
    sql_.accept('=');
    if (!sql_.at(',')) sql_.skip();
  }

  // The table's default charset is among them: it bears only on columns added later.
  bool accept_harmless_setting() {
    return sql_.accept_phrase({"CHARACTER", "SET"}) || sql_.accept_any({"CHARSET", "COLLATE"}) ||
           accept_storage_option(sql_);
  }

  void read_engine() {
    sql_.accept('=');
    const std::string engine = lower_case(sql_.take_text().value_or(""));
    if (engine == "blackhole") return redefine(rewritten);
    if (engine != "innodb") redefine(altered);
  }

  SqlTokens& sql_;
  TableEffect effect_;
  std::optional<TableName> new_name_;
  std::optional<TableEffect> partner_;
  bool name_unreadable_ = false;
};

}  // namespace

std::vector<TableEffect> alter_table_effects(SqlTokens& sql, const TableName& table,
                                             bool ignores_errors) {
  // ALTER IGNORE deletes the rows that break a new key or fit no partition.
  return AlterClauses{sql, table, ignores_errors ? rewritten : altered}.read();
}

bool accept_storage_option(SqlTokens& sql) {
  static const std::vector<std::string_view> names = split(
      "ALGORITHM AUTOEXTEND_SIZE AUTO_INCREMENT AVG_ROW_LENGTH CHECKSUM COMMENT COMPRESSION "
      "CONNECTION DELAY_KEY_WRITE ENCRYPTED ENCRYPTION ENGINE_ATTRIBUTE INSERT_METHOD "
      "KEY_BLOCK_SIZE LOCK MAX_ROWS MIN_ROWS PACK_KEYS PAGE_CHECKSUM PAGE_COMPRESSED PASSWORD "
      "ROW_FORMAT SECONDARY_ENGINE SECONDARY_ENGINE_ATTRIBUTE STATS_AUTO_RECALC STATS_PERSISTENT "
      "STATS_SAMPLE_PAGES STORAGE TABLESPACE TABLE_CHECKSUM TRANSACTIONAL UNION",
      ' ');
  return std::ranges::any_of(names, [&](std::string_view name) { return sql.accept(name); }) ||
         sql.accept_phrase({"DATA", "DIRECTORY"}) || sql.accept_phrase({"INDEX", "DIRECTORY"});
}

TableEffect dropped_index_effect(SqlTokens& sql) {
  sql.accept_phrase({"IF", "EXISTS"});
  const bool is_primary = equal_ignoring_case(sql.take_text().value_or(""), "PRIMARY");
  // Any other may be the unique key that stands in for a primary key.
  return {.kind = is_primary ? columns_changed : altered, .redefines = true};
}

}  // namespace tailrace::mysql
