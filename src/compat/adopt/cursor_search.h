#pragma once

#include <functional>
#include <optional>
#include <vector>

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
//
// An unwrapped record does not name its change, and an earlier one of the row may be equal. It
// proves a change beyond the stored position only if it was sent after all records that the
// position counts, and if every record from then on is matched by a change.
class CursorSearch {
 public:
  struct Result {
    Position cursor;
    std::string begun_change;  // Names the next change, if its first `begun_records` were sent.
    std::size_t begun_records = 0;
  };
  using RecordIds = std::vector<RecordId>;

  // Both outlive this.
  CursorSearch(const StoredPosition& stored, SentRecords& records)
      : stored_{stored}, records_{records}, proven_{stored.start} {}

  void begin(const TransactionInfo& transaction);
  // Without `ids`, we could not know its records. If this returns true, call move_to with the
  // position after the change.
  [[nodiscard]] bool meet(const Change& change, const std::optional<RecordIds>& ids);
  void move_to(Position position);
  void stop_here() { has_stopped_ = true; }
  [[nodiscard]] bool has_stopped() const { return has_stopped_; }

  // Warns of what will be sent again.
  [[nodiscard]] Result finish() const;

 private:
  struct Sent {
    std::size_t records = 0;
    bool is_whole = false;
  };

  Sent count_sent(const Change& change, const RecordIds& ids);
  bool take_alike(const Change& change, const RecordId& id);
  // The latest time there is, if we do not know.
  [[nodiscard]] WallTime after_stored_records() const;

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
  std::string begun_change_;
  std::size_t begun_records_ = 0;

  // For records that are not unique.
  bool is_row_counted_ = false;
  WallTime row_since_;  // The row's next record was sent no earlier.
  std::optional<WallTime> last_stored_record_;
  std::optional<Position> before_alike_;  // The cursor that does not rest on any.
  bool may_repeat_ = false;
};

}  // namespace tailrace::migrate
