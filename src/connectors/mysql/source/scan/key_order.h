#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/client/table_catalog.h"

namespace tailrace::mysql {

// One row's key columns, as `select_sql` gives them. Only the server ever orders keys.
using Key = std::vector<std::string>;

// The keys after one, and up to another. Either end may be open.
struct KeyRange {
  std::optional<Key> after;
  std::optional<Key> through;
};

// A SELECT after its list of columns.
struct Selection {
  std::string rows;  // FROM and WHERE.
  std::string order;
};

// Goes through a table in the order of its key's index. Use a new one for each step: it remembers
// which values a SET in the key has, and skips rows that get another later. Call it in UTC.
class KeyOrder {
 public:
  enum class Reads { committed, locking };

  // `table` has a key. Both outlive this.
  KeyOrder(const CatalogTable& table, Connection& connection, Reads reads = Reads::committed)
      : table_{table}, connection_{connection}, reads_{reads} {}

  // From now on only rows count that meet `conditions`, each of which has ` AND ` before it.
  void narrow(std::string conditions) { conditions_ = std::move(conditions); }

  // The key that has `offset` others before it in the range.
  [[nodiscard]] std::optional<Key> key_at(const KeyRange& range, std::size_t offset);
  [[nodiscard]] std::optional<Key> last_key();
  // `is_in_zone` if it will run in an ApplicationZone. Only keys that begin with `prefix` count,
  // and the ends of `range` must be such.
  [[nodiscard]] Selection select(const KeyRange& range, bool is_in_zone, const Key& prefix = {});

  // A scan's cursor is the range that is left, with a digest of the key's ordering.
  [[nodiscard]] std::string cursor_of(const KeyRange& range) const;
  // Nothing if the key has changed since.
  [[nodiscard]] std::optional<KeyRange> range_of(std::string_view cursor) const;

 private:
  using Numbers = std::vector<std::uint64_t>;
  struct Bound {
    std::string sql = "TRUE";
    std::size_t fixed_parts = 0;  // So many leading parts have one value within it.
  };

  [[nodiscard]] const Column& column(std::size_t part) const;
  [[nodiscard]] std::optional<bool> begins_negative(const std::optional<Key>& key) const;
  [[nodiscard]] std::string relate(std::size_t part, char relation, const Key& key,
                                   bool is_in_zone) const;
  [[nodiscard]] std::optional<Numbers> label_numbers(std::size_t part, const Key& key);
  [[nodiscard]] const Numbers& present_labels(std::size_t part, const Key& key);
  [[nodiscard]] std::optional<std::string> beyond(std::size_t part, const Key& key, bool later,
                                                  bool is_in_zone);
  [[nodiscard]] Bound bound(const std::optional<Key>& key, std::size_t first_part, bool later,
                            bool is_in_zone);
  // These two take the rows that they pass off `offset`.
  [[nodiscard]] std::optional<Key> key_under(const Key& prefix, const KeyRange& range,
                                             std::size_t& offset);
  [[nodiscard]] std::optional<Key> key_among(const Key& prefix, const KeyRange& range,
                                             std::size_t& offset);
  [[nodiscard]] std::string from() const;
  [[nodiscard]] std::string order_by(std::size_t first_part, bool backwards) const;
  [[nodiscard]] std::optional<Key> key_in(const Selection& selection, std::size_t offset);
  [[nodiscard]] std::string order_digest() const;

  const CatalogTable& table_;
  Connection& connection_;
  Reads reads_;
  std::string conditions_;
  std::map<Key, Numbers> present_;      // By the parts before the labels.
  std::optional<bool> lists_negative_;  // The one sign of the selection being made, if any.
  bool has_list_ = false;               // In that selection.
};

}  // namespace tailrace::mysql
