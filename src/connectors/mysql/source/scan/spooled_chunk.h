#pragma once

#include <string>
#include <vector>

#include "base/io/spool.h"
#include "change/table_filter.h"
#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/client/json_shapes.h"
#include "connectors/mysql/client/table_definition.h"
#include "feed/scanner.h"

namespace tailrace::mysql {

// Takes a SELECT's rows, parsing them on the scanner's thread, and gives them back as Values.
class SpooledChunk final : public Chunk {
 public:
  // For a table that does not exist.
  SpooledChunk() = default;
  SpooledChunk(const TableDefinition& table, const TableFilter& filter);

  // What `add` expects. The table's columns come first, in their order.
  [[nodiscard]] std::string select_list(bool is_in_zone, const JsonShapes& shapes = {}) const;
  void add(const Fields& fields);
  // Sets `schema`, using `last` again if it is equal.
  void finish(const SchemaPtr& last);

  std::optional<Row> next() override;
  void rewind() override { spool_.rewind(); }

 private:
  static constexpr std::size_t memory_bytes = 8 << 20;

  TableSchema draft_;
  std::vector<bool> is_wanted_;  // For each column. The others are not selected.
  // Columns with labels that the catalog may have garbled. Their text is selected too.
  std::vector<std::pair<std::size_t, ColumnDefinition>> doubtful_;
  // MySQL's JSON columns, if their types are selected too, each with room for its marked text.
  std::vector<std::pair<std::size_t, Buffer>> documents_;
  Spool spool_{memory_bytes};
  std::vector<Value> values_;
  Buffer contents_;
};

}  // namespace tailrace::mysql
