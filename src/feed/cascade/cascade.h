#pragma once

#include <string>
#include <vector>

#include "change/cascade_graph.h"
#include "change/change.h"

namespace tailrace {

// One key at work on its child, for one or more of the parent's rows. It owns its values, as
// packed rows. Columns have the child's names, and the types of the rows that gave the values.
struct Cascade {
  CascadeGraph::Step step;
  std::vector<Column> columns;
  std::vector<std::string> where;   // The child's rows with any of these in `columns`.
  std::vector<Column> set_columns;  // Unless it deletes those rows.
  std::string set;

  // For one row of the parent. `set` is empty if the step deletes.
  [[nodiscard]] static Cascade of(CascadeGraph::Step step, std::span<const ColumnValue> where,
                                  std::span<const ColumnValue> set);
  [[nodiscard]] const TableName& table() const { return step.link->child; }
};

// A table on the way of that cascade which the source does not let us read.
[[nodiscard]] std::optional<TableName> hidden_table_of(const Notice& cascade);

// The bytes that a column of the child gets from its parent's. InnoDB copies a CHAR with its
// padding, which a VARCHAR then keeps.
[[nodiscard]] std::string copied_bytes(const Column& from, const Column& to, const Value& value);

// Cascades in their order. Those of deletes are merged by key where the order does not matter.
class CascadeList {
 public:
  // `commutes` as the graph says, and only for what a delete has caused.
  void add(CascadeGraph::Step step, std::span<const ColumnValue> where,
           std::span<const ColumnValue> set, bool commutes);

  [[nodiscard]] const std::vector<Cascade>& cascades() const { return cascades_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] bool is_full() const;

 private:
  std::vector<Cascade> cascades_;
  std::map<CascadeGraph::Step, std::size_t> open_;  // The indexes of those that can take more.
  std::size_t bytes_ = 0;
};

}  // namespace tailrace
