#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "change/position/coordinate.h"
#include "connectors/mysql/ddl/foreign_key.h"

namespace tailrace::mysql::binlog {

// Which tables' rows a change to another's can change, at one coordinate.
class CascadeGraph {
 public:
  struct Link {
    TableName child;
    ForeignKey key;  // Its `columns` are empty if their names here are unknown.
  };

  void add(const TableName& child, ForeignKey key);
  // The table may have keys that are not here.
  void add_doubt(const TableName& table) { doubts_.insert(table); }

  // In the order of their names, in which InnoDB applies them.
  [[nodiscard]] std::span<const Link> children_of(const TableName& parent) const;
  [[nodiscard]] const std::set<TableName>& doubts() const { return doubts_; }

  // The tables whose rows may change when rows of `table` are deleted, or else when their `columns`
  // change. No columns stand for any.
  [[nodiscard]] std::set<TableName> below(const TableName& table, bool is_delete,
                                          const std::vector<std::string>& columns) const;

 private:
  std::map<TableName, std::vector<Link>> children_;
  std::set<TableName> doubts_;
};

// Supplies the foreign keys that lead into watched tables, which the log's rows do not show.
// The calls that take a coordinate may search the log, and throw TransientError.
class ForeignKeys {
 public:
  virtual ~ForeignKeys() = default;

  // These three are quick, and are false only if the graph would show nothing.
  [[nodiscard]] virtual bool has_parents() const = 0;
  [[nodiscard]] virtual bool may_be_parent(const TableName& table) const = 0;
  [[nodiscard]] virtual bool may_have_doubts() const = 0;

  // The same pointer for as long as nothing changes.
  [[nodiscard]] virtual std::shared_ptr<const CascadeGraph> at(
      const FileCoordinate& coordinate) = 0;
  // Also true of a watched table or a parent of which nothing at all is known.
  [[nodiscard]] virtual bool is_doubtful(const TableName& table,
                                         const FileCoordinate& coordinate) = 0;
};

}  // namespace tailrace::mysql::binlog
