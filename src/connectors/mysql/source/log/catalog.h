#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/tracked_map.h"
#include "connectors/mysql/binlog/rows/table_layout.h"
#include "connectors/mysql/source/log/ddl_search.h"
#include "connectors/mysql/source/log/live_catalog.h"

namespace tailrace::mysql {

// The table definitions of one stream. A definition from the catalog is right for earlier rows only
// if no DDL redefined the table between those rows and the reading, so the log is searched.
class Catalog final : public binlog::Definitions {
 public:
  // `known` are in force at the stream's start. `live` (or null) and `search` outlive this.
  Catalog(std::vector<TableDefinition> known, LiveCatalog* live, DdlSearch& search,
          bool accepts_current_schema);

  // Reads definitions before their rows come, so that later DDL cannot get in between.
  void read_ahead(const std::vector<TableName>& tables);
  // Reports each table whose definition may have changed since the last call: with the one that is
  // surely in force once `decoder` has come this far, or with null.
  void report_changes(const binlog::Decoder& decoder,
                      const std::function<void(const TableName&, const TableDefinition*)>& report);

  const TableDefinition* latest(const TableName& table) override;
  const TableDefinition& at(const TableName& table, const FileCoordinate& coordinate) override;
  std::uint64_t confirm(const TableName& table, const FileCoordinate& coordinate) override;
  bool learn_labels(const TableName& table, const std::string& column,
                    std::uint64_t value) override;
  void forget(const TableName& table) override;

 private:
  struct Entry {
    TableDefinition definition;
    // The log's end after it was read, until it is known to be in force.
    std::optional<FileCoordinate> read_by;
    // The log's end before it was last compared with the server's.
    std::optional<FileCoordinate> confirmed_to;
    // What unlogged DDL has made of it, somewhere before `confirmed_to`.
    std::optional<TableDefinition> successor;
    std::uint64_t revision = 0;

    void take_successor();
  };

  // Where the last DDL that redefines the table ends, if any is in between.
  [[nodiscard]] std::optional<FileCoordinate> redefined(const TableName& table,
                                                        const FileCoordinate& from,
                                                        const FileCoordinate& to);
  [[nodiscard]] bool is_explained(const TableDefinition& kept, const TableDefinition& today,
                                  const FileCoordinate& coordinate);

  LiveCatalog* live_;
  DdlSearch& search_;
  bool accepts_current_schema_;
  TrackedMap<TableName, Entry> entries_;
};

}  // namespace tailrace::mysql
