#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "source/binlog/table_definition.h"
#include "source/log/ddl_search.h"
#include "source/log/live_catalog.h"

namespace tailrace {

// The table definitions of one stream. One read from the catalog is right for earlier rows only
// if no DDL redefined the table between those rows and the reading, which it searches the log for.
class Catalog final : public binlog::Definitions {
 public:
  // `known` are in force at the stream's start. `live` may be null. It and `search` outlive this.
  Catalog(std::vector<binlog::TableDefinition> known, LiveCatalog* live, DdlSearch& search,
          bool accepts_current_schema);

  // Reads definitions before their rows come, so that later DDL cannot get in between.
  void read_ahead(const std::vector<TableName>& tables);
  // Those that are surely in force once `decoder` has come this far.
  [[nodiscard]] std::vector<binlog::TableDefinition> in_force(const binlog::Decoder& decoder);

  const binlog::TableDefinition* latest(const TableName& table) override;
  const binlog::TableDefinition& at(const TableName& table, const FileOffset& place) override;
  std::uint64_t confirm(const TableName& table, const FileOffset& place) override;
  bool learn_labels(const TableName& table, const std::string& column,
                    std::uint64_t value) override;
  void forget(const TableName& table) override;

 private:
  struct Entry {
    binlog::TableDefinition definition;
    // The log's end after it was read, until it is known to be in force.
    std::optional<FileOffset> read_by;
    // The log's end before it was last compared with the server's.
    std::optional<FileOffset> confirmed_to;
    // What unlogged DDL has made of it, at some place up to `confirmed_to`.
    std::optional<binlog::TableDefinition> successor;
    std::uint64_t revision = 0;

    void take_successor();
  };

  // Where the last DDL that redefines the table ends, if any is in between.
  [[nodiscard]] std::optional<FileOffset> redefined(const TableName& table, const FileOffset& from,
                                                    const FileOffset& to);
  [[nodiscard]] bool is_explained(const binlog::TableDefinition& kept,
                                  const binlog::TableDefinition& today, const FileOffset& place);

  LiveCatalog* live_;
  DdlSearch& search_;
  bool accepts_current_schema_;
  std::map<TableName, Entry> entries_;
};

}  // namespace tailrace
