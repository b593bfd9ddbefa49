#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "change/coordinate.h"
#include "change/table_filter.h"
#include "source/binlog/foreign_key.h"
#include "source/binlog/table_definition.h"

namespace tailrace {

// A server's catalog as it is now. What a call says of one table shows all DDL logged before it.
class LiveCatalog {
 public:
  using Keys = std::vector<binlog::ForeignKey>;

  virtual ~LiveCatalog() = default;

  // Nothing if the table is gone or hidden from us.
  [[nodiscard]] virtual std::optional<binlog::TableDefinition> read(const TableName& table) = 0;
  // Looks for a row with that ENUM or SET value, and settles the labels that it shows.
  virtual bool learn_labels(const TableName& table, binlog::ColumnDefinition& column,
                            std::uint64_t value) = 0;

  // Nothing if the table is hidden from us. One that is gone has none.
  [[nodiscard]] virtual std::optional<Keys> foreign_keys(const TableName& table) = 0;
  // The same for every watched table that we can list.
  [[nodiscard]] virtual std::map<TableName, std::optional<Keys>> foreign_keys(
      const TableFilter& filter) = 0;

  [[nodiscard]] virtual FileOffset log_end() = 0;
};

}  // namespace tailrace
