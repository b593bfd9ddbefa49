#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "source/binlog/decoder.h"
#include "source/binlog/table_definition.h"
#include "source/log/key_catalog.h"
#include "source/stream.h"

namespace tailrace {

// What a binlog source keeps in Bookmark::details. docs/store.md has the stored form.
struct BookmarkDetails {
  std::string server;  // Its identity; empty if only files have been read.
  std::optional<binlog::FileStamp> stamp;
  std::optional<GtidSet> gtids;       // In file mode: all up to the position.
  std::optional<GtidSet> unfinished;  // In GTID mode: the transaction that the position is inside.
  std::vector<binlog::TableDefinition> definitions;
  std::map<TableName, TableKeys> foreign_keys;
  // While the server would not log what it replicates: how far it had replicated.
  std::optional<std::string> replicated;

  // Empty text gives empty details. Throws Error.
  [[nodiscard]] static BookmarkDetails parse(const std::string& text);
  [[nodiscard]] std::string text() const;
};

// For going on although the server has replicated changes that it has not logged.
[[nodiscard]] Bookmark past_unrelayed(Bookmark bookmark);

// The same place by its GTIDs. Nothing if they are unknown, or cannot name it.
[[nodiscard]] std::optional<Bookmark> by_gtids(const Bookmark& bookmark);

}  // namespace tailrace
