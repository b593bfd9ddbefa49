#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/tracked_map.h"
#include "change/table_filter.h"
#include "connectors/mysql/client/table_definition.h"
#include "connectors/mysql/ddl/schema/follow.h"

namespace tailrace::mysql {

// A table that may exist.
struct KnownTable {
  std::optional<TableDefinition> definition;
  bool is_followed = false;  // It comes from DDL, and no catalog has confirmed it yet.
  std::string doubt;         // Why there is no definition, if there has been one.
  std::uint64_t revision = 0;

  [[nodiscard]] DeclaredPtr declared() const { return definition ? definition->declared : nullptr; }
};

// What DDL did to a table, for its notice.
struct TableChange {
  SchemaChange change;
  std::optional<Renaming> of_working_table;  // Before an online schema change swapped it in.
};
using TableChanges = std::map<TableName, TableChange>;

// The tables and databases at one place in the log. Does no I/O.
class KnownTables : public Declarations {
 public:
  // `filter` outlives this.
  explicit KnownTables(const TableFilter& filter) : filter_{filter} {}

  [[nodiscard]] const KnownTable* find(const TableName& name) const;
  void set(const TableName& name, KnownTable table);
  void set_charset(const std::string& database, std::string charset);

  // Moves past a statement. Adds what it did to watched tables to `changes`.
  void apply(const Statement& statement, const DdlOutcome& outcome, const std::string& place,
             TableChanges& changes);

  TableName resolve(TableName typed, bool is_new_table) override;
  TableState table(const TableName& name) override;
  bool has_temporary_namesake(const TableName& name) override {
    return temporaries_.contains(name);
  }
  bool may_have_database(const std::string& name) override;
  std::string database_charset(const std::string& name) override;
  std::vector<TableName> children_of(const TableName& parent) override;

 protected:
  const TableFilter& filter_;
  TrackedMap<TableName, KnownTable> tables_;
  TrackedMap<std::string, std::string> charsets_;  // Of databases.
  // Tables between the two statements of a swap. Not stored: a rescan then makes up.
  std::map<TableName, KnownTable> retired_;
  bool has_all_watched_ = false;  // A watched table that is not here is absent.

 private:
  friend class History;

  void erase(const TableName& name);
  [[nodiscard]] bool is_tools_copy(const TableName& working, const TableName& name);
  void apply_database(const DdlOutcome::Database& database);
  [[nodiscard]] SchemaChange::Effect effect_on_missing(const TableEffect& effect,
                                                       const TableName& name);
  void describe_change(const TableEffect& effect, const DdlOutcome& outcome,
                       std::map<TableName, KnownTable>& next, TableChange& described);

  std::set<std::string> whole_databases_;  // All of their tables are here.
  std::set<std::string> dropped_databases_;
  // Both only of known tables, and not stored: without them, the checks and a rescan make up.
  std::set<TableName> temporaries_;
  std::set<TableName> mirrored_;
  std::map<TableName, std::set<TableName>> children_;
  // Where the server may ignore letter case: the names that are not in lower case, by that form.
  std::map<TableName, TableName> spellings_;
  std::uint64_t last_revision_ = 0;
};

}  // namespace tailrace::mysql
