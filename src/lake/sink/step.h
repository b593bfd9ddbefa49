#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lake/index/row_id.h"
#include "lake/table/layout.h"
#include "lake/table/manifest.h"

namespace tailrace::lake {

// Staged changes of one table, in a file beside its metadata that no reader looks at: a line of
// JSON, and then the removed ids in 24 bytes each. A batch is a chain of these.
struct Step {
  std::string previous;   // That file's URI; empty for a batch's first.
  bool replaces = false;  // All the table's rows go first.
  Layout layout;
  std::vector<RowId> removed;  // As in Gathered::Net.
  std::optional<ContentFile> data;

  // Throws Error.
  [[nodiscard]] static Step parse(Bytes bytes);
  [[nodiscard]] std::string bytes() const;
};

}  // namespace tailrace::lake
