#pragma once

#include "change/table_filter.h"
#include "connectors/mysql/sink/dialect.h"

// Whether a table on the target can hold the rows of one on the source.
namespace tailrace::mysql {

// A column's index in a table and in its copy.
struct ColumnPair {
  std::size_t source = 0;
  std::size_t target = 0;
};

struct ColumnMatch {
  std::vector<ColumnPair> pairs;
  std::optional<std::string> missing;  // A column that the copy lacks. The rest is then empty.
  bool has_same_key = false;
};

// Finds the columns that `filter` lets out in the copy, by name. Throws as `kept_columns` does.
[[nodiscard]] ColumnMatch match_columns(const TableSchema& from, const TableSchema& to,
                                        const TableFilter& filter = {});

// Whether values of `from` can be stored in `to`, and read back as the same literals.
[[nodiscard]] bool is_of_one_kind(const Column& from, const Column& to);

// Each reason why `to` will not do as the copy of `from`.
[[nodiscard]] std::vector<std::string> misfits(const TableDescription& from,
                                               const TableDescription& to,
                                               const TableFilter& filter, const Dialect& dialect);

}  // namespace tailrace::mysql
