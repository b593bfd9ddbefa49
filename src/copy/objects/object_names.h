#pragma once

#include <map>
#include <set>

#include "connectors/mysql/ddl/sql_tokens.h"
#include "connectors/mysql/sink/target.h"
#include "copy/objects/object.h"

namespace tailrace::migrate {

// The names that the source has, and what they become on the target.
struct ObjectNames {
  const mysql::Renames* renames = nullptr;
  bool ignores_case = false;
  std::set<std::string> databases;  // Those that the copy takes anything from.
  std::set<TableName> tables;       // With views and sequences.
  std::set<TableName> routines;     // In lower case.

  [[nodiscard]] std::string database_of(const std::string& database) const {
    return renames->of({database, ""}).database;
  }
  [[nodiscard]] TableName table_of(const TableName& table) const {
    return databases.contains(table.database) ? renames->of(table) : table;
  }
  // A trigger lives in its table's database.
  [[nodiscard]] TableName name_for(const StoredObject& object) const;
};

// Parts of a statement, and what takes their place. Kept in order, and none overlaps another.
using TextEdits = std::vector<std::pair<std::string_view, std::string>>;

// What a body refers to. No server resolves it until it runs, so this goes by its words.
struct BodyNames {
  TextEdits edits;
  std::set<std::string> mentioned;  // Every name, in lower case.
  std::set<std::string> calls;      // The bare words before an opening parenthesis, likewise.
  std::set<TableName> tables;       // Those that are written with their databases.
  // A renamed table's name, where it may be a column's, an alias or a variable.
  std::optional<std::string> unclear;
  // A renamed name inside a string, which may be SQL to prepare.
  std::optional<std::string> in_string;
};

// `tokens` is past the head of the statement of `object`.
[[nodiscard]] BodyNames rename_in_body(mysql::SqlTokens tokens, const StoredObject& object,
                                       const ObjectNames& names);

}  // namespace tailrace::migrate
