#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "source/binlog/table_definition.h"
#include "source/log/log.h"

namespace tailrace {

// A server's catalog as it is now.
class LiveCatalog {
 public:
  virtual ~LiveCatalog() = default;

  // Nothing if the table is gone or hidden from us. Shows all DDL logged before the call.
  [[nodiscard]] virtual std::optional<binlog::TableDefinition> read(const TableName& table) = 0;
  // Looks for a row with that ENUM or SET value, and settles the labels that it shows.
  virtual bool learn_labels(const TableName& table, binlog::ColumnDefinition& column,
                            std::uint64_t value) = 0;
  [[nodiscard]] virtual FileOffset log_end() = 0;
};

// The table definitions of one stream. One read from the catalog is right for earlier rows only
// if no DDL redefined the table between those rows and the reading, which it searches the log for.
class Catalog final : public binlog::Definitions {
 public:
  // `known` are in force at the stream's start. `live` may be null. It and `log` outlive this.
  Catalog(std::vector<binlog::TableDefinition> known, LiveCatalog* live, Log& log,
          StreamOptions options, std::stop_token stop);

  // Reads definitions before their rows come, so that later DDL cannot get in between.
  void read_ahead(const std::vector<TableName>& tables);
  // Those that are surely in force once `decoder` has come this far.
  [[nodiscard]] std::vector<binlog::TableDefinition> in_force(const binlog::Decoder& decoder);

  const binlog::TableDefinition* latest(const TableName& table) override;
  const binlog::TableDefinition& at(const TableName& table, const FileOffset& place) override;
  bool learn_labels(const TableName& table, const std::string& column,
                    std::uint64_t value) override;
  void forget(const TableName& table) override;

 private:
  struct Entry {
    binlog::TableDefinition definition;
    // The log's end after it was read, until it is known to be in force.
    std::optional<FileOffset> read_by;
  };

  void search_log(const FileOffset& from, const FileOffset& to);

  LiveCatalog* live_;
  Log& log_;
  StreamOptions options_;
  std::stop_token stop_;
  std::map<TableName, Entry> entries_;
  std::optional<FileOffset> searched_to_;
  std::map<TableName, FileOffset> last_redefined_;  // Where that DDL ends; databases too.
};

}  // namespace tailrace
