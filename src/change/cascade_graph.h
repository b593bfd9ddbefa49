#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "change/foreign_key.h"

namespace tailrace {

// A foreign key, with the table that has it.
struct CascadeLink {
  TableName child;
  ForeignKey key;  // Its `columns` are empty if their names here are unknown.
};

// Which tables' rows a change to another's can change, at one coordinate.
class CascadeGraph {
 public:
  using Link = CascadeLink;

  // A key that acts: it deletes rows of its child, or else changes its columns in them.
  struct Step {
    const Link* link = nullptr;
    bool deletes = false;

    friend auto operator<=>(const Step&, const Step&) = default;
  };

  void add(const TableName& child, ForeignKey key);
  // The table may have keys that are not here.
  void add_doubt(const TableName& table) { doubts_.insert(table); }

  [[nodiscard]] bool empty() const { return children_.empty(); }
  // By their parents.
  [[nodiscard]] const std::map<TableName, std::vector<Link>>& links() const { return children_; }
  // In the order of their names.
  [[nodiscard]] std::span<const Link> children_of(const TableName& parent) const;
  [[nodiscard]] const std::set<TableName>& doubts() const { return doubts_; }

  // What a delete from the link's parent makes of it, or else an update.
  [[nodiscard]] static Step step_of(const Link& link, bool is_delete) {
    return {&link, is_delete && link.key.on_delete == ForeignKey::Rule::cascade};
  }
  // The steps that may follow at once when rows of `table` are deleted, or else when their
  // `columns` change. No columns stand for any.
  [[nodiscard]] std::vector<Step> steps_from(const TableName& table, bool is_delete,
                                             const std::vector<std::string>& columns) const;
  // `first`, and all that may follow from them.
  [[nodiscard]] std::set<Step> reach(std::vector<Step> first) const;

  // The tables whose rows may change: as for `steps_from`, after a step, and after any change.
  [[nodiscard]] std::set<TableName> below(const TableName& table, bool is_delete,
                                          const std::vector<std::string>& columns) const;
  [[nodiscard]] std::set<TableName> below(Step step) const {
    return below(step.link->child, step.deletes, step.link->key.columns);
  }
  [[nodiscard]] std::set<TableName> below(const TableName& table) const;
  // The tables that have `table` below them.
  [[nodiscard]] std::set<TableName> above(const TableName& table) const;

  // For a step of a delete: whether it and all that follows give the same rows, in whatever order
  // they run with other such steps.
  [[nodiscard]] bool commutes(Step step) const;

 private:
  std::map<TableName, std::vector<Link>> children_;
  std::map<TableName, std::vector<ForeignKey>> keys_;  // By child.
  std::set<TableName> doubts_;
};

}  // namespace tailrace
