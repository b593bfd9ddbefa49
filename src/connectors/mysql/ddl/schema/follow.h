#pragma once

#include <map>
#include <optional>
#include <string>

#include "connectors/mysql/ddl/schema/declared_table.h"
#include "connectors/mysql/ddl/statement.h"

namespace tailrace::mysql {

// What is known of a name.
struct TableState {
  bool may_exist = true;
  DeclaredPtr declared;  // Null if the table is unknown, or surely absent.
};

struct DatabaseState {
  bool may_exist = true;
  std::string charset;  // Empty if it is unknown.
};

// What held just before a statement.
class Declarations {
 public:
  virtual ~Declarations() = default;

  // The name as table maps have it. A new table is not taken for one that is known.
  [[nodiscard]] virtual TableName resolve(TableName typed, bool is_new_table) = 0;
  [[nodiscard]] virtual TableState table(const TableName& name) = 0;
  // For LIKE, which may name a table that the reader does not watch.
  [[nodiscard]] virtual DeclaredPtr model(const TableName& name) { return table(name).declared; }
  // Whether a session that logs such DDL has made a temporary table of that name.
  [[nodiscard]] virtual bool has_temporary_namesake(const TableName& name) = 0;
  [[nodiscard]] virtual bool may_have_database(const std::string& name) = 0;
  // Empty if it is unknown.
  [[nodiscard]] virtual std::string database_charset(const std::string& name) = 0;
  // The known tables with a foreign key to `parent`.
  [[nodiscard]] virtual std::vector<TableName> children_of(const TableName& parent) = 0;
};

// What a statement leaves behind. A table of its `effects` that is not here is unknown.
struct DdlOutcome {
  struct Database {
    std::string name;
    DatabaseState state;
    bool is_emptied = false;  // It has no tables now.
  };

  std::map<TableName, TableState> tables;
  std::optional<Database> database;
  std::string failure;  // Why it could not be followed. `tables` is then empty.
  // It has changed nothing at all unless `tables` show it.
  bool may_do_nothing = false;
  bool is_strict = false;  // It would have failed rather than put a value in the place of NULL.
};

// Applies DDL as the server did, and never guesses at a statement. `statement` is the text's
// classification. Takes any text, in time that is proportional to its size for tables within
// the limits of table_edit.h. Only `known` can throw.
[[nodiscard]] DdlOutcome follow_ddl(Bytes sql_text, const SqlContext& logged_context,
                                    const Statement& statement, Declarations& known);

// From the text of SHOW CREATE TABLE. Throws CannotFollow.
[[nodiscard]] DeclaredTable read_shown_table(Bytes sql_text, const TableName& name, Flavor flavor);

}  // namespace tailrace::mysql
