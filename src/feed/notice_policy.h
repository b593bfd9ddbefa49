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
    gap,    // Say so among the rows, if their format can. Warn too, if there is a cause.
    halt,   // Stop before it, until someone decides.
    scan,   // Scan the table.
    apply,  // Give it to the sink, which repeats it or refuses.
  };

  Kind kind = Kind::none;
  std::string cause;  // Names neither the table nor the place.
  Fix fix;
};

// A feed that is not `durable` has nobody to ask, so it tells of a gap where one that is would
// pause.
[[nodiscard]] Reaction react_to(const Notice& notice, const FeedOptions& options,
                                const TableFilter& filter, bool durable);

// `cause`, after its table and its place in the log. A whole database reads `db.*`.
[[nodiscard]] std::string placed(const std::optional<TableName>& table, std::string_view place,
                                 std::string_view cause);

}  // namespace tailrace
