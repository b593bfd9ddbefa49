#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include "connectors/mysql/ddl/statement.h"
#include "connectors/mysql/source/log/log.h"

namespace tailrace::mysql {

// Reads ahead of a stream for DDL, to tell whether what a catalog says today held at the stream's
// coordinate. Each part of the log is searched once, for all tables.
class DdlSearch {
 public:
  // Each coordinate is where such DDL ends.
  struct Found {
    std::optional<FileCoordinate> first_created;  // Only if it is the first DDL on the name.
    std::optional<FileCoordinate> last_ddl;
    std::optional<FileCoordinate> last_redefined;
    // Where a working table got the name, each with the name's last DDL before that.
    std::map<FileCoordinate, std::optional<FileCoordinate>> swapped_in;
    std::optional<FileCoordinate> last_moved;  // The name lost its table, or got another.
    std::optional<FileCoordinate> last_key_dropped;
    // The columns that were moved, dropped or renamed, by all their names in lower case.
    std::map<std::string, FileCoordinate> last_displaced;
    std::vector<std::pair<ForeignKey, FileCoordinate>> added_keys;
  };

  // `log` outlives this.
  DdlSearch(Log& log, TableFilter filter, std::stop_token stop)
      : log_{log}, filter_{std::move(filter)}, stop_{std::move(stop)} {}

  // `from` is a boundary, and not before an earlier call's. Throws GapError.
  void search(const FileCoordinate& from, const FileCoordinate& to);
  [[nodiscard]] bool has_found_any() const { return !found_.empty(); }

  // With what was done to its whole database.
  [[nodiscard]] Found of(const TableName& table) const;

 private:
  void note(const TableEffect& effect, const FileCoordinate& end);

  Log& log_;
  TableFilter filter_;
  std::stop_token stop_;
  std::optional<FileCoordinate> searched_to_;
  std::map<TableName, Found> found_;
};

}  // namespace tailrace::mysql
