#pragma once

#include <optional>

#include "change/change.h"
#include "change/derivation.h"

namespace tailrace::lake {

// What DDL means for the rows that a feed has sent of a table.
enum class DdlEffect {
  none,
  created,
  emptied,  // Truncated, or replaced by an empty table.
  dropped,
  altered,    // Each row has the values that it had, perhaps under other names or types.
  rewritten,  // Only a scan can tell what they are now.
};

// `sent` is TableEvent::schema, and `derivation` that of the table after the DDL.
[[nodiscard]] DdlEffect effect_of(const Notice& ddl, const TableSchema* sent,
                                  const std::optional<Derivation>& derivation);

}  // namespace tailrace::lake
