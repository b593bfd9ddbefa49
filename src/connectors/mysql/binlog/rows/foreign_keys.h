#pragma once

#include <memory>

#include "change/cascade_graph.h"
#include "change/position/coordinate.h"

namespace tailrace::mysql::binlog {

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
  // For such a table: its keys will not be known at the end of the log either.
  [[nodiscard]] virtual bool is_hidden(const TableName& table) const = 0;
};

}  // namespace tailrace::mysql::binlog
