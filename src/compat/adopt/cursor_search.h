#pragma once

#include <functional>

#include "change/position/position.h"
#include "change/transaction.h"
#include "compat/adopt/sent_records.h"

namespace tailrace::migrate {

// A connector's stored place, as a boundary and how much of the next transaction it had sent.
struct StoredPlace {
  enum class Row { sent, last_sent, unsent };

  Position start;
  // Called once with the first transaction, and returns whether the place is inside it.
  std::function<bool(const TransactionInfo&)> is_inside;
  // Called for that transaction's rows in order, until one is `last_sent` or `unsent`.
  std::function<Row(const RowOrigin&)> standing_of;
  // Not so a count of events, in which releases of the connector differ.
  bool is_exact = false;
};

// Meets the changes from a stored place on, and finds the first that the connector has not sent.
//
// A change is sent if its record is in the topics. One that only the place counts as sent may have
// been compacted away, or been miscounted by us. It is passed over if a later record is there; or
// if all have expired, and the count ends exactly on a row.
class CursorSearch {
 public:
  struct Result {
    Position cursor;
    std::string owed_tombstone;  // Names the next change, if that is all it lacks.
  };

  // Both outlive this.
  CursorSearch(const StoredPlace& place, SentRecords& records)
      : place_{place}, records_{records}, proven_{place.start} {}

  void begin(const TransactionInfo& transaction);
  // If this returns true, call move_to with the position after the change.
  [[nodiscard]] bool meet(const Change& change, const std::optional<RecordId>& id);
  void move_to(Position position);
  void stop_here() { has_stopped_ = true; }
  [[nodiscard]] bool has_stopped() const { return has_stopped_; }

  // Warns of what will be sent again.
  [[nodiscard]] Result finish() const;

 private:
  const StoredPlace& place_;
  SentRecords& records_;
  bool has_begun_ = false;
  bool is_counting_ = false;
  bool has_count_ended_on_row_ = false;
  bool has_found_any_ = false;
  bool has_stopped_ = false;
  StoredPlace::Row standing_ = StoredPlace::Row::unsent;
  Position proven_;
  Position counted_;
  std::uint64_t only_counted_ = 0;  // The changes from `proven_` to `counted_`.
  std::uint64_t repeats_ = 0;
  std::string owed_tombstone_;
};

}  // namespace tailrace::migrate
