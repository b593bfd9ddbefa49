#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "connectors/mysql/binlog/rows/table_layout.h"
#include "connectors/mysql/source/log/ddl_search.h"
#include "connectors/mysql/source/log/live_catalog.h"
#include "connectors/mysql/source/log/log_state.h"
#include "connectors/mysql/source/schema/history.h"

namespace tailrace::mysql {

// The table definitions of one stream. Each is the first of these to be had:
//
//   1. The one that has been followed through the log's DDL, while table maps bear it out.
//   2. The server's, if the log has no DDL on the table between the rows and that reading.
//   3. The one that the log's earlier DDL leads to.
//
// What is followed is compared with the server's as soon as the log shows no later DDL.
class Catalog final : public binlog::Definitions, private KnownTables {
 public:
  struct Parts {
    Log& log;
    LiveCatalog* live;  // May be null.
    DdlSearch& search;
    const TableFilter& filter;
    KeptFacts& facts;
    std::function<bool(const TableName&)> is_parent;
    std::stop_token stop;
    bool accepts_current_schema = false;
  };

  // `start` has what is in force at the stream's start. What `parts` refers to outlives this.
  Catalog(Parts parts, PastTables start, const std::string& listed_filter);

  // Reads definitions before their rows come, so that later DDL cannot get in between.
  void read_ahead(const std::vector<TableName>& tables);
  // The same for every watched table. If the stream starts at `start`, they are in force at once.
  void read_all_ahead(const std::optional<FileCoordinate>& start);

  // As ReadOptions::on_ddl. Changes nothing if it throws.
  void follow(const binlog::Query& query, const Statement& statement, const FileCoordinate& end);
  // The tables that the last DDL has changed, and whose declarations are known.
  [[nodiscard]] std::map<TableName, DeclaredPtr> last_changed() const;

  // As `at`, without rows to check it against. Null if it is unknown.
  [[nodiscard]] const TableDefinition* find_at(const TableName& table,
                                               const FileCoordinate& coordinate);
  [[nodiscard]] DeclaredPtr declared(const TableName& name) { return table(name).declared; }
  [[nodiscard]] bool may_exist(const TableName& name) { return table(name).may_exist; }

  // Takes in the readings that `decoder` has caught up with. Does no I/O.
  void catch_up(const binlog::Decoder& decoder);
  // Brings the facts up to the decoder's position.
  void report(const binlog::Decoder& decoder);

  const TableDefinition* latest(const TableName& table) override;
  const TableDefinition& at(const binlog::TableMap& map, const FileCoordinate& coordinate) override;
  void check(const binlog::TableMap& map) override;
  std::uint64_t confirm(const TableName& table, const FileCoordinate& coordinate) override;
  bool learn_labels(const TableName& table, const std::string& column,
                    std::uint64_t value) override;
  void describe(Notice& ddl) const override;

 private:
  // It shows all DDL before `from`, and none after `to`.
  struct Window {
    FileCoordinate from;
    FileCoordinate to;
  };
  struct Reading : Window {
    std::optional<TableDefinition> definition;  // Nothing if the table is gone or hidden.
    bool conflicts = false;                     // With what we have, and no DDL explains that.
  };
  struct Listing : Window {
    LiveCatalog::Contents contents;
  };

  DeclaredPtr model(const TableName& name) override;
  std::string database_charset(const std::string& name) override;

  Reading& read_anew(const TableName& table);
  void note_due(const FileCoordinate& coordinate);
  void take_due(const std::function<bool(const FileCoordinate&)>& is_reached);
  void take(const TableName& table, TableDefinition read);
  void drop_readings(const TableName& scope, const FileCoordinate& end);
  void compare(const TableName& table, Reading& reading, const FileCoordinate& coordinate);
  void prove_reading(const TableName& table, const FileCoordinate& coordinate);
  void recall(const FileCoordinate& coordinate);
  void report_changes();
  [[nodiscard]] const TableDefinition* in_force(const TableName& table) const;
  [[nodiscard]] DecodeError unknown_columns(const TableName& table,
                                            const FileCoordinate& coordinate);
  [[nodiscard]] bool is_swapped_in(const TableName& name, const DdlOutcome& outcome,
                                   const FileCoordinate& end);
  [[nodiscard]] bool is_needed(const TableName& table) const;

  Parts parts_;
  History history_{parts_.log, filter_, parts_.stop};
  std::map<TableName, Reading> readings_;
  std::optional<Listing> listing_;
  std::optional<FileCoordinate> first_due_;  // No later than the `to` of any of those.
  std::optional<FileCoordinate> last_ddl_;   // Where its group ends.
  TableChanges changes_;                     // Of that group.
  std::set<TableName> changed_;              // Likewise, with unwatched tables and with children.
  bool may_recall_ = true;
  bool is_listing_reported_ = false;
};

}  // namespace tailrace::mysql
