#pragma once

#include <string>

#include "change/change.h"
#include "feed/options.h"

namespace tailrace {

// What a feed does about a Notice, besides delivering it under `ddl`.
struct Reaction {
  enum class Kind {
    none,
    warn,
    gap,    // Send a gap event, if the sink can tell of one. Warn too, if there is a cause.
    halt,   // Pause before the notice, until an operator decides.
    apply,  // Give it to the sink, which applies it or refuses.
  };

  Kind kind = Kind::none;
  std::string cause;  // Names neither the table nor the coordinate.
  Fix fix;

  // Whether to scan the table too. A rescan also tells consumers that rows may have gone.
  enum class Scan { none, backfill, rescan } scan = Scan::none;
};

// What the reaction depends on.
struct NoticePolicy {
  const FeedOptions& options;
  const TableFilter& filter;
  // A feed that is not durable has nobody to ask, so it sends a gap event where a durable feed
  // would pause.
  bool durable = false;
  bool backfills_by_default = false;

  // Whether the sink itself sees to that DDL.
  [[nodiscard]] bool is_for_sink(const Notice& ddl) const;
  [[nodiscard]] Reaction react_to(const Notice& notice) const;
  // Whether the table that this DDL leaves is scanned if consumers' rows of it are stale.
  [[nodiscard]] bool backfills(const Notice& ddl) const;
};

// `cause`, after its table and its coordinate. A whole database reads `db.*`.
[[nodiscard]] std::string placed(const std::optional<TableName>& table, std::string_view coordinate,
                                 std::string_view cause);

}  // namespace tailrace
