#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/ddl/schema/declared_table.h"
#include "connectors/mysql/ddl/sql_tokens.h"

// What one CREATE or ALTER asks for, as it is written. A CREATE is an edit of a table that has
// nothing yet. All functions here throw CannotFollow.
namespace tailrace::mysql {

// Above what either server takes.
inline constexpr std::size_t max_table_columns = 4096;
inline constexpr std::size_t max_table_keys = 256;  // Indexes; foreign keys; the parts of either.
inline constexpr std::size_t max_edit_clauses = 2 * max_table_columns;

struct ColumnEdit {
  // Its charset is empty unless stated, and a TEXT's or BLOB's length is as stated.
  DeclaredColumn column;
  std::set<std::size_t> raw_labels;  // Written in hex, and so in the column's charset.
  std::string old_name;              // Empty for a new column.
  bool is_conditional = false;       // IF EXISTS, or IF NOT EXISTS.
  bool is_first = false;
  std::string after;
};

struct IndexEdit {
  DeclaredIndex index;
  bool is_conditional = false;
  bool replaces = false;
  std::string known_as;  // As in ForeignKeyEdit.
};

struct ForeignKeyEdit {
  ForeignKey key;
  bool is_conditional = false;
  bool is_inline = false;  // In its column's definition.
  std::string known_as;    // To IF NOT EXISTS, if that is not by its name.
};

struct TableEdit {
  struct Drop {
    enum class Kind { column, index, foreign_key, constraint };

    Kind kind = Kind::column;
    std::string name;
    bool is_conditional = false;
  };
  struct Rename {
    std::string name;
    std::string to;
    bool is_conditional = false;
  };

  std::vector<ColumnEdit> columns;
  std::vector<ColumnEdit> defaults;  // ALTER COLUMN: only the name and the default count.
  std::vector<Rename> renamed_columns;
  std::vector<IndexEdit> indexes;
  std::vector<Rename> renamed_indexes;
  std::vector<ForeignKeyEdit> foreign_keys;
  std::vector<Drop> drops;
  std::vector<std::string> period_columns;
  std::string charset;       // `default` stands for the database's.
  std::string converted_to;  // Likewise.
  std::string engine;
  std::optional<bool> is_versioned;
  std::string row_end;
  std::optional<TableName> new_name;
  // Each clause is conditional, or only says how the others are to run.
  bool may_do_nothing = false;
  bool only_renames = false;  // The table, or nothing. The server then leaves its definition alone.
};

// Each reads to the end of the statement: from the bracket after CREATE TABLE's name, from ALTER
// TABLE's first clause, and from just after the CREATE of a CREATE INDEX.
[[nodiscard]] TableEdit read_create_table(SqlTokens& sql, const TableName& table);
[[nodiscard]] TableEdit read_alter_table(SqlTokens& sql, const TableName& table);
[[nodiscard]] TableEdit read_create_index(SqlTokens& sql, TableName& table);

// The charset among a database's options, as in TableEdit.
[[nodiscard]] std::string read_database_options(SqlTokens& sql);

// `name` is the table's before the edit. `database_charset` is empty if it is unknown.
[[nodiscard]] DeclaredTable apply_edit(const DeclaredTable& before, TableEdit edit,
                                       const TableName& name, const std::string& database_charset,
                                       const SqlContext& context);

// A copy has no foreign keys, and sorts its indexes anew, which may give it a key.
[[nodiscard]] DeclaredTable copy_for_like(DeclaredTable model);

}  // namespace tailrace::mysql
