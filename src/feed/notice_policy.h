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
    scan,   // Scan the table.
    apply,  // Give the DDL to the sink, which applies it or refuses.
  };

  Kind kind = Kind::none;
  std::string cause;  // Names neither the table nor the coordinate.
  Fix fix;
};

// A feed that is not `durable` has nobody to ask, so it sends a gap event where a durable feed
// would pause.
[[nodiscard]] Reaction react_to(const Notice& notice, const FeedOptions& options,
                                const TableFilter& filter, bool durable);

// `cause`, after its table and its coordinate. A whole database reads `db.*`.
[[nodiscard]] std::string placed(const std::optional<TableName>& table, std::string_view coordinate,
                                 std::string_view cause);

}  // namespace tailrace
