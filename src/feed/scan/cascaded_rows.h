#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "change/change.h"
#include "feed/cascade/cascade.h"
#include "feed/scanner.h"

namespace tailrace {

// The rows of one table that cascades have deleted or set to NULL while a chunk was being read.
// Applying the cascades to the chunk gives the table as it is now, whether the chunk was read
// before or after them.
class CascadedRows {
 public:
  // False if the chunk cannot be brought up to date with this cascade, as after an ON UPDATE
  // CASCADE.
  [[nodiscard]] bool add(const Notice& cascade);
  [[nodiscard]] bool empty() const { return keys_.empty(); }

  // These two are for a reader that does not `apply` cascades, but reads the chunk again. `add`
  // is false once there are too many.
  [[nodiscard]] bool add(const Cascade& cascade);
  [[nodiscard]] bool may_have_changed(Chunk& chunk);

  // Nothing if the row has been deleted. Valid until the next call, which has the same `schema`.
  [[nodiscard]] std::optional<Row> apply(const TableSchema& schema, Row row);
  // A row that `apply` has left alone may have matched under its collation.
  [[nodiscard]] bool has_doubt() const { return has_doubt_; }

 private:
  struct KeySpelling;
  struct Key {
    std::vector<Column> columns;
    bool sets_null = false;
    std::unordered_set<std::string> values;
    std::unordered_set<std::string> loose_values;
    bool has_odd_text = false;
    std::vector<std::size_t> slots;  // In the chunk's rows.
  };

  void add_value(Key& key, const KeySpelling& spelling);
  [[nodiscard]] bool matches(Key& key, const TableSchema& schema, Row row);

  std::vector<Key> keys_;
  std::vector<Key> watched_keys_;
  std::size_t bytes_ = 0;
  std::vector<Value> row_;
  bool has_doubt_ = false;
};

}  // namespace tailrace
