#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/binlog/decoder.h"
#include "connectors/mysql/client/table_definition.h"
#include "connectors/mysql/source/log/key_catalog.h"
#include "feed/source.h"

namespace tailrace::mysql {

// What a binlog source keeps in SourceCheckpoint::details. docs/store.md has the stored form.
struct LogState {
  std::string server;  // Its identity; empty if only files have been read.
  std::optional<binlog::FileStamp> stamp;
  std::optional<GtidSet> gtids;       // In file mode: all up to the position.
  std::optional<GtidSet> unfinished;  // In GTID mode: the transaction that the position is inside.
  std::vector<TableDefinition> definitions;
  std::map<TableName, TableKeys> foreign_keys;
  // While the server would not log what it replicates: how far it had replicated.
  std::optional<std::string> replicated;

  // Empty text gives empty details. Throws Error.
  [[nodiscard]] static LogState parse(const std::string& text);
  [[nodiscard]] std::string text() const;
};

// What servers and files have in common.
class BinlogSource : public Source {
 public:
  SourceCheckpoint past_unrelayed(const SourceCheckpoint& at) final;
  std::optional<SourceCheckpoint> in_mode(const SourceCheckpoint& at, CoordinateMode mode) final;
};

}  // namespace tailrace::mysql
