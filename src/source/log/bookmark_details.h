#pragma once

#include <optional>
#include <string>
#include <vector>

#include "source/binlog/decoder.h"
#include "source/binlog/table_definition.h"
#include "source/stream.h"

namespace tailrace {

// What a binlog source keeps in Bookmark::details. docs/store.md has the stored form.
struct BookmarkDetails {
  std::string server;  // Its identity; empty if only files have been read.
  std::optional<binlog::FileStamp> stamp;
  std::optional<GtidSet> gtids;       // In file mode: all up to the position.
  std::optional<GtidSet> unfinished;  // In GTID mode: the transaction that the position is inside.
  std::vector<binlog::TableDefinition> definitions;

  // Empty text gives empty details. Throws Error.
  [[nodiscard]] static BookmarkDetails parse(const std::string& text);
  [[nodiscard]] std::string text() const;
};

// The same place by its GTIDs. Nothing if they are unknown, or cannot name it.
[[nodiscard]] std::optional<Bookmark> by_gtids(const Bookmark& bookmark);

}  // namespace tailrace
