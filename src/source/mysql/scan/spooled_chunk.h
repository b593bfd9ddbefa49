#pragma once

#include <string>
#include <vector>

#include "base/spool.h"
#include "change/table_filter.h"
#include "source/binlog/table_definition.h"
#include "source/mysql/connection.h"
#include "source/scanner.h"

namespace tailrace::mysql {

// Takes a SELECT's rows, parsing them on the scanner's thread, and gives them back as Values.
class SpooledChunk final : public Chunk {
 public:
  // For a table that does not exist.
  SpooledChunk() = default;
  SpooledChunk(const binlog::TableDefinition& table, const TableFilter& filter);

  // What `add` expects. The table's columns come first, in their order.
  [[nodiscard]] std::string select_list(bool is_in_zone) const;
  void add(const Fields& fields);
  // Sets `schema`, using `last` again if it is equal.
  void finish(const SchemaPtr& last);

  std::optional<Row> next() override;

 private:
  static constexpr std::size_t memory_bytes = 8 << 20;

  TableSchema draft_;
  // Columns with labels that the catalog may have garbled. Their text is selected too.
  std::vector<std::pair<std::size_t, binlog::ColumnDefinition>> doubtful_;
  Spool spool_{memory_bytes};
  std::vector<Value> values_;
  Buffer contents_;
};

}  // namespace tailrace::mysql
