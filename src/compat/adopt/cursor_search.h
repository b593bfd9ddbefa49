#pragma once

#include <functional>

#include "change/position/position.h"
#include "change/transaction.h"
#include "compat/adopt/sent_records.h"

namespace tailrace::migrate {

// A connector's stored position: a coordinate, and how much of the next transaction it had sent.
struct StoredPosition {
  enum class Row { sent, last_sent, unsent };

  Position start;
  // Called once with the first transaction, and returns whether the position is inside it.
  std::function<bool(const TransactionInfo&)> is_inside;
  // Called for that transaction's rows in order, until one is `last_sent` or `unsent`.
  std::function<Row(const RowOrigin&)> standing_of;
  // False for a count of events, as releases of the connector count differently.
  bool is_exact = false;
};

// Goes through the changes from a stored position on, and finds the first that the connector has
// not sent.
//
// A change is sent if its record is in the topics. A change that only the stored position counts as
// sent may have been compacted away, or miscounted by us. Such a change is passed over if a later
// record is there; or if all have expired, and the count ends exactly on a row.
class CursorSearch {
 public:
  struct Result {
    Position cursor;
    std::string owed_tombstone;  // Names the next change, if that is all it lacks.
  };

  // Both outlive this.
  CursorSearch(const StoredPosition& stored, SentRecords& records)
      : stored_{stored}, records_{records}, proven_{stored.start} {}

  void begin(const TransactionInfo& transaction);
  // If this returns true, call move_to with the position after the change.
  [[nodiscard]] bool meet(const Change& change, const std::optional<RecordId>& id);
  void move_to(Position position);
  void stop_here() { has_stopped_ = true; }
  [[nodiscard]] bool has_stopped() const { return has_stopped_; }

  // Warns of what will be sent again.
  [[nodiscard]] Result finish() const;

 private:
  const StoredPosition& stored_;
  SentRecords& records_;
  bool has_begun_ = false;
  bool is_counting_ = false;
  bool has_count_ended_on_row_ = false;
  bool has_found_any_ = false;
  bool has_stopped_ = false;
  StoredPosition::Row standing_ = StoredPosition::Row::unsent;
  Position proven_;
  Position counted_;
  std::uint64_t only_counted_ = 0;  // The changes from `proven_` to `counted_`.
  std::uint64_t repeats_ = 0;
  std::string owed_tombstone_;
};

}  // namespace tailrace::migrate
