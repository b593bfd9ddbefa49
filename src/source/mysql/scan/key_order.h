#pragma once

#include <optional>
#include <string>
#include <vector>

#include "source/mysql/table_catalog.h"

namespace tailrace::mysql {

// One row's key columns, as `select_sql` gives them. Only the server ever orders keys.
using Key = std::vector<std::string>;

// The keys after one, and up to another. Either end may be open.
struct KeyRange {
  std::optional<Key> after;
  std::optional<Key> through;
};

// SQL for going through a table in the order of its key's index.
class KeyOrder {
 public:
  // `table` has a key, and outlives this.
  explicit KeyOrder(const CatalogTable& table) : table_{table} {}

  [[nodiscard]] std::string key_columns() const;
  // From FROM to the end of ORDER BY.
  [[nodiscard]] std::string rows_in(const KeyRange& range, bool backwards = false) const;

  // A scan's cursor is the range that is left, with a mark of the order that it holds in.
  [[nodiscard]] std::string cursor_of(const KeyRange& range) const;
  // Nothing if the key has changed since.
  [[nodiscard]] std::optional<KeyRange> range_of(std::string_view cursor) const;

 private:
  [[nodiscard]] const Column& column(std::size_t part) const;
  [[nodiscard]] std::string equals(std::size_t part, const Key& key) const;
  [[nodiscard]] std::string beyond(std::size_t part, const Key& key, bool later) const;
  [[nodiscard]] std::string compare(const Key& key, bool later) const;
  [[nodiscard]] std::string mark() const;

  const CatalogTable& table_;
};

}  // namespace tailrace::mysql
