#pragma once

#include <functional>
#include <vector>

#include "base/io/spool.h"
#include "lake/index/run.h"

namespace tailrace::lake {

// One table's changes since it was last staged. Their ids are in memory, and their records in a
// spool.
class Gathered {
 public:
  // What the changes come to.
  struct Net {
    // Sorted. With a key, the `added` rows replace others too. Without, an id may repeat.
    std::vector<RowId> removed;
    std::vector<IndexEntry> added;  // Sorted, with their places among the records that are left.
  };

  void add(const RowId& id, Bytes record) {
    changes_.push_back({id, 0, records_++});
    spool_.append(record);
  }
  void remove(const RowId& id) { changes_.push_back({id, is_removal, records_}); }

  [[nodiscard]] bool empty() const { return changes_.empty(); }

  // Call these two in turn, and then no other.
  [[nodiscard]] Net reduce(bool has_key);
  void visit_records(const std::function<void(Bytes)>& visit);

 private:
  static constexpr std::uint32_t is_removal = 1;

  // Here `file` tells a removal, and `position` is the number of records before the change.
  std::vector<IndexEntry> changes_;
  std::uint32_t records_ = 0;
  std::vector<bool> is_left_;  // For each record.
  Spool spool_{128 << 10};
};

}  // namespace tailrace::lake
