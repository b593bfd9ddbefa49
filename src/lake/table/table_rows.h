#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "lake/catalog/catalog.h"
#include "lake/table/layout.h"

// A table as any reader sees it. Calls throw Error for what tailrace cannot read.
namespace tailrace::lake {

struct TableView {
  Layout layout;                            // The current schema, and the key that a feed has used.
  std::optional<std::int64_t> snapshot_id;  // Unset until the first scan has ended.
  // Where the source's log stood when a feed last changed the rows. They may also be right for any
  // later position. Empty if no feed has said.
  std::string position;
};

[[nodiscard]] TableView view_of(const LoadedTable& table);

// Visits each row of the current snapshot, as a record of the view's fields.
void read_rows(const LoadedTable& table, const std::function<void(Bytes record)>& visit);

}  // namespace tailrace::lake
