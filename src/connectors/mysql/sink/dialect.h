#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "change/table_description.h"
#include "connectors/mysql/ddl/statement.h"
#include "connectors/mysql/sink/target.h"

namespace tailrace::mysql {

// A table's definition in the target's words.
struct Translation {
  std::string sql;
  // What will mean something else there. None names the table, so that a plan can group them.
  std::vector<std::string> changes;
  // The names that must be unique in the table's database, as `constraint_key` gives them.
  std::set<std::string> constraints;
  // The ALTER TABLE that gives a converted table its engine back. Empty if there is none to give.
  std::string restore_engine;
};

// `type` is CHECK or FOREIGN KEY, as in information_schema.
[[nodiscard]] std::string constraint_key(std::string_view type, std::string_view name);

// Puts one server's table definitions into the words of another. Every table in a result is
// qualified and renamed, and is InnoDB. The same input always gives the same result.
class Dialect {
 public:
  struct Traits {
    Flavor flavor = Flavor::mysql;
    std::set<std::string> collations;
    bool has_dynamic_rows = true;  // By default. The older formats take only short keys.
  };

  // A table as the target has it now, by its name there.
  using FindCopy = std::function<std::optional<TableDescription>(const TableName&)>;

  explicit Dialect(Connection& target);
  explicit Dialect(Traits traits) : traits_{std::move(traits)} {}

  [[nodiscard]] const Traits& traits() const { return traits_; }
  // The target's nearest collation. Throws Error if it has none.
  [[nodiscard]] std::string collation_for(const std::string& collation) const;
  // The names of those of the source's modes that the target has, with commas between.
  [[nodiscard]] std::string sql_mode(std::uint64_t bits, Flavor source) const;

  // For a session of Target::connect. A constraint whose name is `taken` gets another. Throws Error
  // for what the target cannot have.
  [[nodiscard]] Translation translate(const TableDescription& table, const Renames& renames,
                                      const std::set<std::string>& taken = {}) const;
  [[nodiscard]] std::string create_table(const TableDescription& table,
                                         const Renames& renames) const {
    return translate(table, renames).sql;
  }

  // A logged CREATE TABLE, ALTER TABLE, CREATE INDEX or DROP INDEX, in UTF-8, for a session with
  // the source's sql_mode. `utf8mb4_collation` is the source's default for that charset. Gives
  // `DO 0` if nothing is left to do. MySQL has no OR REPLACE, so drop the table there first.
  // Throws Error for any other statement, and for what the target cannot do.
  [[nodiscard]] std::string statement(Bytes sql, const SqlContext& context,
                                      const std::string& utf8mb4_collation, const Renames& renames,
                                      const FindCopy& find_copy = {}) const;

 private:
  Traits traits_;
};

}  // namespace tailrace::mysql
