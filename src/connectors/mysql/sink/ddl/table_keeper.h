#pragma once

#include "connectors/mysql/sink/ddl/own_tables.h"
#include "connectors/mysql/sink/target_tables.h"
#include "feed/sink.h"

namespace tailrace::mysql {

// Makes the target's tables from the source's catalog, and sees that they stay what that calls for.
// The catalog shows today's table, which is the one at the stream's position only if the log has no
// later DDL on it. Names are the source's. Used from the feed's thread, with nothing uncommitted
// unless a call says otherwise.
class TableKeeper {
 public:
  struct Parts {
    const Target& target;
    Connection& control;
    TargetTables& catalog;
    Source& source;
    FeedControl& feed;
    std::uint64_t job_id = 0;
  };

  // What `parts` refers to outlives this.
  explicit TableKeeper(Parts parts)
      : parts_{parts}, own_{parts.target, parts.control, parts.job_id} {}

  [[nodiscard]] OwnTables& own() { return own_; }
  [[nodiscard]] bool is_there(const TableName& table);
  [[nodiscard]] bool has_any_row(const TableName& table);  // Not counting other tenants'.

  // Calls `run`, which may change the definitions of `tables`.
  void run_ddl(const std::vector<TableName>& tables, const std::function<void()>& run);
  void make_database(const TableName& table, const std::string& collation_if_unknown);

  // Makes the feed's tables that the target lacks. Unless the feed `is_new`, their rows are lost,
  // and are copied anew.
  void make_missing(bool is_new);
  // False if the catalog does not show the table as it is here.
  bool make(const TableName& table);
  void drop(const TableName& table);

  // As Sink::prepare_scan, and commits as it needs. The table has no rows afterwards, unless it is
  // a rescan's and someone else has made it: then this sets `has_rows`.
  [[nodiscard]] bool prepare_scan(const TableName& table, bool is_rescan, bool& has_rows);

  // Throws Refused for a source that cannot be scanned. Needs no commit.
  void copy_anew(const TableName& table, std::string_view why);

  // Before DDL that may leave their foreign keys other than the source's. Returns them.
  std::vector<TableName> doubt_children_of(const TableName& table);
  // Compares those of our tables that DDL has changed with the catalog, where that can tell.
  void check_definitions();

 private:
  [[nodiscard]] std::optional<TableDescription> describe_here(const TableName& table);
  [[nodiscard]] std::vector<TableName> children_of(const TableName& table);
  void create(const TableDescription& from);

  Parts parts_;
  OwnTables own_;
};

}  // namespace tailrace::mysql
