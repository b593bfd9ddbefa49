#pragma once

#include <functional>

#include "feed/cascade/cascade.h"

namespace tailrace {

// Holds the tables' rows as of the stream's position, and finds children as their keys would.
class CascadeStore {
 public:
  using UseRow = std::function<void(Row)>;

  virtual ~CascadeStore() = default;

  // Null if the store has no such table. Valid as long as the store.
  [[nodiscard]] virtual const TableSchema* schema(const TableName& table) = 0;

  // Deletes or changes the rows. Gives `use` those `columns` of each, as they were.
  virtual void apply(const Cascade& cascade, std::span<const std::size_t> columns,
                     const UseRow& use) = 0;
};

// Applies a cascade, and all that follow from it, by InnoDB's rule: a key acts when its parent's
// row is deleted, or when the bytes of the referenced columns change, unless one of their old
// values is NULL. Memory does not grow with the number of rows.
void walk_cascade(const CascadeGraph& graph, const Cascade& cascade, CascadeStore& store);

}  // namespace tailrace
