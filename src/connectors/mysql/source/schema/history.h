#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "connectors/mysql/source/log/log.h"
#include "connectors/mysql/source/schema/known_tables.h"

namespace tailrace::mysql {

// The text of `mysqldump --no-data`.
struct SchemaDump {
  std::string path;
  std::string text;
};

// The definitions at one place in a log, from the DDL before it.
struct PastTables {
  std::map<TableName, KnownTable> tables;
  std::map<std::string, std::string> charsets;  // Of databases.
  // Tables that a dump shows as they are at the end of the log, and not at its start.
  std::vector<TableDefinition> too_late;
};

// Reads a log from its very start, for its DDL alone. Calls throw GapError and TransientError.
class History {
 public:
  // Both outlive this.
  History(Log& log, const TableFilter& filter, std::stop_token stop)
      : log_{log}, filter_{filter}, stop_{std::move(stop)} {}

  // Goes on from the last call's `place`.
  [[nodiscard]] PastTables at(const Coordinate& place);

  // The same, where `dump` has the tables at the log's start. Throws Error if it has none.
  [[nodiscard]] PastTables at(const Coordinate& place, const SchemaDump& dump) const;

 private:
  struct Replay {
    KnownTables known;
    std::optional<FileCoordinate> reached;  // Nothing at the log's start.
  };

  // Without a `place`, to the end.
  void replay(Replay& so_far, const Coordinate* place,
              const std::function<void(const Statement&)>& on_ddl = {}) const;
  [[nodiscard]] static PastTables contents(const KnownTables& known);

  Log& log_;
  const TableFilter& filter_;
  std::stop_token stop_;
  Replay past_{KnownTables{filter_}};
};

}  // namespace tailrace::mysql
