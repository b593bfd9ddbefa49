#pragma once

#include <vector>

#include "base/text/time_text.h"
#include "change/change.h"
#include "format/debezium/field.h"

namespace tailrace::debezium {

// What the nodes of a table's trees hold for one change. node.h says how to read that.
class Values {
 public:
  // Both outlive this.
  Values(const TableSchema& schema, const Config& config);

  // `change` outlives the calls of `of`. `scanned_at` is the source's time of a scanned row.
  void move_to(const Change& change, WallTime scanned_at = {}) {
    change_ = &change;
    scanned_at_ = scanned_at;
  }
  void set_sent_time(WallTime time) { sent_at_ = time; }

  // Valid until the next call. Throws DecodeError, which names the column.
  [[nodiscard]] Value of(const Node& node);
  // If the last string was cut inside a surrogate pair: the half that is left, for which the string
  // ends in `?`, as Java encodes it. Otherwise zero.
  [[nodiscard]] char16_t half_pair() const { return half_pair_; }

 private:
  [[nodiscard]] Row image_of(const Origin& origin) const;
  [[nodiscard]] Value of_column(const Origin& origin);
  [[nodiscard]] Value of_fact(const Origin& origin);

  const TableSchema& schema_;
  std::vector<Field> fields_;
  const Change* change_ = nullptr;
  WallTime scanned_at_;
  WallTime sent_at_;
  std::string text_;
  char16_t half_pair_ = 0;
};

}  // namespace tailrace::debezium
