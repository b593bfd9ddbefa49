#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "connectors/mysql/source/server_link.h"

namespace tailrace::mysql {

// Orders reads of a table against the log where chunks by key cannot: for a table without a key,
// and for one without transactions. It takes a lock only where the user has LOCK TABLES.
class Snapshots {
 public:
  struct Reader {
    // Opens the table. False if it is not as it was when the caller last looked.
    std::function<bool()> open;
    // Selects every row, and calls its argument when the first comes.
    std::function<void(const std::function<void()>&)> select;
  };

  // `link` outlives this, and is inside a Visit during each call.
  Snapshots(ServerLink& link, bool ignores_case) : link_{link}, ignores_case_{ignores_case} {}

  // Has `reader` read the table on the link's connection, which is outside a transaction. Returns
  // the coordinate at which the table had exactly those rows; or nothing, to be called again.
  [[nodiscard]] std::optional<FileCoordinate> read(const ChunkRequest& request,
                                                   bool has_transactions, const Reader& reader);

  // For a table without transactions: returns once a SELECT would see all that is logged so far.
  void await_writers(const TableName& table);

 private:
  class ReadLock;

  std::optional<FileCoordinate> read_with_coordinate(const FileCoordinate& least,
                                                     const Reader& reader);
  std::optional<FileCoordinate> read_in_transaction(const ChunkRequest& request, bool wants_lock,
                                                    const Reader& reader);
  std::optional<FileCoordinate> read_without_transaction(const TableName& table,
                                                         const Reader& reader);
  [[nodiscard]] bool is_written(const std::vector<TableName>& tables, const FileCoordinate& from,
                                const FileCoordinate& to);

  Connection& second();

  ServerLink& link_;
  bool ignores_case_;
  std::unique_ptr<Connection> second_;
  unsigned failures_ = 0;  // In a row.
  Deadline warn_at_;
};

}  // namespace tailrace::mysql
