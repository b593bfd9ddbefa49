#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "change/position/coordinate.h"
#include "change/table_filter.h"
#include "connectors/mysql/client/table_definition.h"
#include "connectors/mysql/ddl/foreign_key.h"

namespace tailrace::mysql {

// A server's catalog as it is now. What a call says of one table shows all DDL logged before it.
class LiveCatalog {
 public:
  using Keys = std::vector<ForeignKey>;

  struct Contents {
    std::set<TableName> tables;
    std::map<std::string, std::string> charsets;  // Of their databases.
  };

  virtual ~LiveCatalog() = default;

  // Every watched table that we can list.
  [[nodiscard]] virtual Contents list(const TableFilter& filter) = 0;

  // Empty if the database is gone or hidden from us.
  [[nodiscard]] virtual std::string database_charset(const std::string& database) = 0;

  // Nothing if the table is gone or hidden from us.
  [[nodiscard]] virtual std::optional<TableDefinition> read(const TableName& table) = 0;
  // The same for many, at less cost.
  [[nodiscard]] virtual std::map<TableName, std::optional<TableDefinition>> read(
      const std::vector<TableName>& tables) = 0;
  // Looks for a row with that ENUM or SET value, and settles the labels that it shows.
  virtual bool learn_labels(const TableName& table, ColumnDefinition& column,
                            std::uint64_t value) = 0;

  // Nothing if the table is hidden from us. One that is gone has none.
  [[nodiscard]] virtual std::optional<Keys> foreign_keys(const TableName& table) = 0;
  // The same for every watched table that we can list.
  [[nodiscard]] virtual std::map<TableName, std::optional<Keys>> foreign_keys(
      const TableFilter& filter) = 0;

  [[nodiscard]] virtual FileCoordinate log_end() = 0;
};

}  // namespace tailrace::mysql
