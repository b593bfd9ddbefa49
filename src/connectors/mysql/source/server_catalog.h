#pragma once

#include "connectors/mysql/source/log/live_catalog.h"
#include "connectors/mysql/source/server_link.h"

namespace tailrace::mysql {

class ServerCatalog final : public LiveCatalog {
 public:
  // `link` outlives this.
  explicit ServerCatalog(ServerLink& link) : link_{link} {}

  Contents list(const TableFilter& filter) override;
  std::string database_charset(const std::string& database) override;
  std::optional<TableDefinition> read(const TableName& table) override;
  std::map<TableName, std::optional<TableDefinition>> read(
      const std::vector<TableName>& tables) override;
  bool learn_labels(const TableName& table, ColumnDefinition& column, std::uint64_t value) override;
  std::optional<Keys> foreign_keys(const TableName& table) override;
  std::map<TableName, std::optional<Keys>> foreign_keys(const TableFilter& filter) override;
  FileCoordinate log_end() override;

 private:
  ServerLink& link_;
};

}  // namespace tailrace::mysql
