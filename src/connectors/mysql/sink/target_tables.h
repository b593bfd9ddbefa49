#pragma once

#include <set>

#include "change/table_description.h"
#include "connectors/mysql/sink/target.h"
#include "feed/source.h"

namespace tailrace::mysql {

// Puts one server's table definitions into the words of another.
class Dialect {
 public:
  explicit Dialect(Connection& target);

  // The target's nearest collation. Throws Error if it has none.
  [[nodiscard]] std::string collation_for(const std::string& collation) const;
  [[nodiscard]] std::string create_table(const TableDescription& table,
                                         const Renames& renames) const;

 private:
  bool is_mariadb_;
  std::set<std::string> collations_;
};

struct TargetTable {
  TableDescription description;
  // Its key has another collation than the source's, so two different keys may compare equal.
  bool may_confuse_keys = true;
};

// Checks and makes the target's tables. What cannot be made right is a Refused.
class TargetTables {
 public:
  enum class Contents { any, empty };

  // All of these outlive it.
  TargetTables(const Target& target, Connection& connection, Source& source,
               const TableFilter& filter);

  // Writes nothing. Returns whether the target has the table.
  bool check(const TableName& table, Contents contents);
  // For a table that has passed `check`.
  void create(const TableName& table);
  // As `check`, for a table that the source may have lost or altered since the rows at hand.
  [[nodiscard]] TargetTable open(const TableName& table);

 private:
  [[nodiscard]] TableDescription describe_source(const TableName& table);
  void claim(const TableName& table);
  void check_source(const TableDescription& from);
  void check_target(const TableDescription& to, bool is_ours);
  void check_fit(const TableDescription& from, const TableDescription& to) const;
  [[nodiscard]] bool may_see_triggers(const TableName& table);

  const Target& target_;
  Connection& connection_;
  Source& source_;
  const TableFilter& filter_;
  Dialect dialect_;
  std::string server_;
  std::map<TableName, TableName> owners_;  // By the target's names.
};

// The name of one of the table's triggers, if this user can see any.
[[nodiscard]] std::optional<std::string> find_trigger(Connection& connection,
                                                      const TableName& table);

// A column's index in a table and in its copy.
struct ColumnPair {
  std::size_t source = 0;
  std::size_t target = 0;
};

struct ColumnMatch {
  std::vector<ColumnPair> pairs;
  std::optional<std::string> missing;  // A column that the copy lacks. The rest is then empty.
  bool has_same_key = false;
};

// Finds the columns that `filter` lets out in the copy, by name. Throws as `kept_columns` does.
[[nodiscard]] ColumnMatch match_columns(const TableSchema& from, const TableSchema& to,
                                        const TableFilter& filter = {});

// Whether values of `from` can be stored in `to`, and read back as the same literals.
[[nodiscard]] bool is_of_one_kind(const Column& from, const Column& to);

}  // namespace tailrace::mysql
