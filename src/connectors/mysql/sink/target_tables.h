#pragma once

#include <set>

#include "change/table_description.h"
#include "connectors/mysql/client/grants.h"
#include "connectors/mysql/sink/column_match.h"
#include "connectors/mysql/sink/derived/derived_tables.h"
#include "connectors/mysql/sink/dialect.h"
#include "connectors/mysql/sink/target.h"
#include "feed/sink.h"
#include "feed/source.h"

namespace tailrace::mysql {

struct TargetTable {
  TableDescription description;
  // Its key has another collation than the source's, so two different keys may compare equal.
  bool may_confuse_keys = true;
  std::string predicate;  // Of the rows that may be changed. Empty if all may.
};

// Checks and makes the target's tables. What cannot be made right is a Refused. Tables go by their
// names on the source.
class TargetTables {
 public:
  // A table that is `ours` is being copied, and may be behind the source in its definition too.
  enum class Contents { any, empty, ours };

  struct Report {
    bool exists = false;
    std::vector<Error> blockers;
    // The rest is of a table that is to be created.
    std::vector<std::string> privileges;
    std::vector<std::string> changes;  // Of meaning.
    std::vector<std::string> database_changes;
    bool can_restore_engine = false;
  };

  // All of these outlive it.
  TargetTables(const Target& target, Connection& connection, Source& source,
               const TableFilter& filter, Derive derive = {});

  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] DerivedTables& derived() { return derived_; }

  // From now on, predicates are the feed's, and not for today's tables. `feed` outlives it.
  void follow(FeedControl& feed) { feed_ = &feed; }
  // As in tenants/tenant_rows.h. Never empty for a table that is shared.
  [[nodiscard]] std::string predicate_of(const TableName& table);

  // Writes nothing.
  [[nodiscard]] Report inspect(const TableName& table, Contents contents);
  // Throws the first blocker. Returns whether the target has the table.
  bool check(const TableName& table, Contents contents);
  // Throws if its name on the target is another table's, or a table's to copy. Writes nothing.
  void admit(const TableName& table);

  void create(const TableDescription& source);
  // By its name on the target. One that is there but has no tables gets that collation too.
  void create_database(const std::string& name, const std::string& source_collation);
  // The source has dropped or renamed it, so another may go to its name on the target.
  void release(const TableName& table);
  // Nothing if the target lacks it. The source may have lost or altered it since these rows.
  [[nodiscard]] std::optional<TargetTable> open(const TableSchema& rows);

 private:
  [[nodiscard]] std::optional<TableDescription> describe(const TableName& copy);
  void claim(const TableName& table);
  [[nodiscard]] bool is_among_originals(const TableName& table);
  void inspect_source(const TableDescription& from, Report& report);
  void inspect_target(const TableName& table, const TableDescription& to, Report& report);
  [[nodiscard]] std::vector<Error> inspect_sharing(const TableDescription& from,
                                                   const TableDescription* to);
  void inspect_definition(const TableDescription& from, Report& report);
  void inspect_database(const TableDescription& from, Report& report);
  [[nodiscard]] std::set<std::string> constraints_in(const std::string& database);
  [[nodiscard]] bool may_confuse_keys(const TableName& table, const TableDescription& to);

  const Target& target_;
  Connection& connection_;
  Source& source_;
  const TableFilter& filter_;
  FeedControl* feed_ = nullptr;
  Dialect dialect_;
  Grants grants_;
  DerivedTables derived_;
  std::string server_;
  std::optional<bool> is_source_;  // Whether the source is that server.
  // By the target's names, until they are opened.
  std::map<TableName, TableDescription> inspected_;
  std::map<TableName, TableName> owners_;  // By the target's names.
  // By the target's databases, with those of the tables that have been inspected.
  std::map<std::string, std::set<std::string>> constraints_;
};

// As TargetTables::create_database.
void create_database(Connection& target, const Dialect& dialect, const std::string& name,
                     const std::string& source_collation);

// The name of one of the table's triggers that would act on our rows, if this user can see any.
[[nodiscard]] std::optional<std::string> find_trigger(Connection& connection,
                                                      const TableName& table);

inline constexpr std::string_view guard_the_trigger =
    "make its whole body one IF @tailrace_copy IS NULL THEN ... END IF";

}  // namespace tailrace::mysql
