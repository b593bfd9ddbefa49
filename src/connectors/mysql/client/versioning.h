#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "change/table_description.h"
#include "connectors/mysql/client/table_catalog.h"

// MariaDB's system versioning. Under TableFilter::keeps_history, a versioned table reads as a plain
// one that has every version of each row, and both columns of the period.
namespace tailrace::mysql {

// The declared type of the column that ends a row, in such a table.
inline constexpr std::string_view row_end_type = "row end";

// The columns between whose times a version held. Unless a table declares them, they are hidden.
struct Period {
  std::string start = "row_start";
  std::string end = "row_end";
};

// From the output of SHOW CREATE TABLE. Nothing for a table that is not versioned.
[[nodiscard]] std::optional<Period> period_of(std::string_view create_table);

// Both make the period's columns ordinary ones, and leave the key as it is.
void add_period(TableDefinition& table, const Period& period);
void add_period(TableDescription& table, const Period& period);
// After `add_period`, for a table that has a key.
void add_end_to_key(CatalogTable& table);

// Nothing unless the rows are all the versions of a table's.
[[nodiscard]] std::optional<std::size_t> find_row_end(const TableSchema& schema);
// The table's name in a FROM, so that it gives those versions too.
[[nodiscard]] std::string rows_sql(const TableDefinition& table);

// A current row ends at the greatest TIMESTAMP, which MariaDB 11.5 moved from 2038 to 2106.
[[nodiscard]] inline bool is_open_end(const Value& end) {
  return end == Value::of_civil({999'999, 7, 14, 3, 19, 1, 2038}) ||
         end == Value::of_civil({999'999, 15, 28, 6, 7, 2, 2106});
}

// Of two TIMESTAMPs. Unless a version's start is earlier than its end, no time shows it, and
// MariaDB will not insert it.
[[nodiscard]] bool is_earlier(const Value& a, const Value& b);

}  // namespace tailrace::mysql
