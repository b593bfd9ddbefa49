#pragma once

#include <optional>
#include <string>
#include <vector>

#include "change/change.h"
#include "feed/sink.h"

namespace tailrace {

// Some envelopes number a transaction's rows and mark its last. The stream cannot, as it does not
// know how many rows each cascade has. So this counts them, and holds a row that may be the last.
class OriginCounter {
 public:
  struct Held {
    Change row;
    Stamp stamp;
  };

  explicit OriginCounter(std::uint64_t derived_rows) : derived_rows_{derived_rows} {}

  [[nodiscard]] std::uint64_t derived_rows() const { return derived_rows_; }
  // Returns `row` with its number among all rows, valid until the next call.
  [[nodiscard]] const Change& count(const Change& row, bool is_derived);
  void end_transaction() { derived_rows_ = 0; }

  // Copies the row, while none is held.
  void hold(const Change& row, const Stamp& stamp);
  [[nodiscard]] bool holds() const { return holds_; }
  // Valid until the next `hold`.
  [[nodiscard]] const Held& release(bool is_last);

 private:
  std::uint64_t derived_rows_;
  Change counted_;
  RowOrigin counted_origin_;

  bool holds_ = false;
  Held held_;
  // What that points to.
  RowOrigin origin_;
  std::string position_;
  std::string packed_before_;
  std::string packed_after_;
  std::vector<Value> before_;
  std::vector<Value> after_;
};

}  // namespace tailrace
