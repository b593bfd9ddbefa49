#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "connectors/mysql/binlog/decoder.h"
#include "connectors/mysql/binlog/rows/foreign_keys.h"
#include "connectors/mysql/source/log/ddl_search.h"
#include "connectors/mysql/source/log/live_catalog.h"

namespace tailrace::mysql {

// The foreign keys that one table has at a stream's position.
struct TableKeys {
  std::vector<ForeignKey> keys;
  bool is_complete = false;  // Otherwise it may have more.

  [[nodiscard]] static TableKeys of(const DeclaredTable& table);
  friend bool operator==(const TableKeys&, const TableKeys&) = default;
};

// The foreign keys of one stream's watched tables, and of all their ancestors. It follows them
// through the log's DDL: exactly where a table's declaration is known, and otherwise by that DDL
// alone, which may leave a key too many but none too few. What the server's catalog
// says replaces that once the stream has come as far as the log then was. Until then the log is
// searched for DDL in between, but only when a change may have cascaded.
class KeyCatalog final : public binlog::ForeignKeys {
 public:
  // `known` hold at the stream's start. `live` (or null), `search` and `filter` outlive this.
  // `may_exist` answers for the stream's position.
  KeyCatalog(const std::map<TableName, TableKeys>& known, LiveCatalog* live, DdlSearch& search,
             const TableFilter& filter, std::function<bool(const TableName&)> may_exist);

  // Reads every table's keys from the server.
  void read_all();
  // Takes the keys that are not known yet from the declarations at the stream's position.
  void complete(const std::function<DeclaredPtr(const TableName&)>& declared);
  // Reads those that DDL has called for. True if there were any.
  bool read_changed();

  // The stream has passed this DDL, which has left some tables as `declared`. Does no I/O.
  void follow(const std::vector<TableEffect>& ddl,
              const std::map<TableName, DeclaredPtr>& declared);
  // Takes in the readings that `decoder` has caught up with. Does no I/O.
  void catch_up(const binlog::Decoder& decoder);

  // Reports each table whose known keys have changed since the last call; null if none is known.
  void report_changes(const std::function<void(const TableName&, const TableKeys*)>& report);
  [[nodiscard]] const std::set<TableName>& parents() const { return parents_; }

  [[nodiscard]] bool has_parents() const override { return !parents_.empty(); }
  [[nodiscard]] bool may_be_parent(const TableName& table) const override {
    return parents_.contains(table);
  }
  [[nodiscard]] bool may_have_doubts() const override { return has_incomplete_; }
  std::shared_ptr<const CascadeGraph> at(const FileCoordinate& coordinate) override;
  bool is_doubtful(const TableName& table, const FileCoordinate& coordinate) override;

  [[nodiscard]] bool is_hidden(const TableName& table) const override {
    const auto node = nodes_.find(table);
    return node == nodes_.end() || !node->second.reading;
  }

 private:
  struct Reading {
    std::vector<ForeignKey> keys;
    FileCoordinate log_end;  // After it was read.
  };

  struct Node : TableKeys {
    std::optional<Reading> reading;
  };

  void read(std::map<TableName, LiveCatalog::Keys> readings, bool rereads_parents);
  void follow_moves(const std::vector<TableEffect>& ddl);
  void follow_changes(const TableEffect& effect);
  void reread(const TableName& table);
  void add_reading(CascadeGraph& graph, const TableName& table, const Node& node,
                   const FileCoordinate& coordinate);
  [[nodiscard]] bool has_ignored_keys(const TableName& table, const Node& node,
                                      const FileCoordinate& coordinate);
  [[nodiscard]] bool is_later(const std::optional<FileCoordinate>& ddl,
                              const FileCoordinate& coordinate);
  [[nodiscard]] bool leads_to_watched(const TableName& table) const;
  [[nodiscard]] bool is_wanted(const TableName& table) const;
  void update_index();

  LiveCatalog* live_;
  DdlSearch& search_;
  const TableFilter& filter_;
  std::function<bool(const TableName&)> may_exist_;
  std::map<TableName, Node> nodes_;
  std::set<TableName> unread_;
  std::map<TableName, TableKeys> reported_;
  bool is_reported_ = false;

  // All derived from `nodes_`.
  std::set<TableName> parents_;
  bool has_incomplete_ = false;
  std::optional<Coordinate> first_reading_;
  std::shared_ptr<const CascadeGraph> graph_;
  std::optional<FileCoordinate> graph_holds_until_;
};

}  // namespace tailrace::mysql
