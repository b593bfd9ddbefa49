#include "compat/adopt/cursor_search.h"

#include "base/log.h"

namespace tailrace::migrate {

void CursorSearch::begin(const TransactionInfo& transaction) {
  is_counting_ = !std::exchange(has_begun_, true) && stored_.is_inside(transaction);
}

bool CursorSearch::meet(const Change& change, const std::optional<RecordId>& id) {
  using enum StoredPosition::Row;
  const bool is_first_half = change.is_half_of_update && change.kind == Change::Kind::remove;
  if (is_first_half || !change.is_half_of_update) {
    standing_ = is_counting_ ? stored_.standing_of(*change.origin) : unsent;
    is_counting_ = standing_ == sent;
    has_count_ended_on_row_ |= standing_ == last_sent;
  }
  // Half of an update that has no record of its own goes with the other half.
  if (is_first_half && !id) return false;

  const bool is_found = id && records_.take(*id);
  const bool lacks_tombstone = id && !is_found && records_.lacks_tombstone(*id);
  has_found_any_ |= is_found || lacks_tombstone;
  // Both halves have one position, and the connector may have stopped between them.
  if (is_found && standing_ == last_sent) standing_ = unsent;
  if (has_stopped_) {
    if (is_found || lacks_tombstone) ++repeats_;
  } else if (lacks_tombstone) {
    if (std::exchange(only_counted_, 0) != 0) proven_ = counted_;
    owed_tombstone_ = name_of(*change.origin);
    stop_here();
  } else if (is_found || (standing_ != unsent && stored_.is_exact)) {
    only_counted_ = 0;
  } else if (standing_ != unsent) {
    ++only_counted_;
  } else {
    stop_here();
  }
  return !has_stopped_;
}

void CursorSearch::move_to(Position position) {
  (only_counted_ == 0 ? proven_ : counted_) = std::move(position);
}

CursorSearch::Result CursorSearch::finish() const {
  if (repeats_ != 0) {
    log::warn(
        "at least {} of the changes after the cursor are in Kafka already, and will be sent "
        "again: the connector did not finish the ones before them",
        repeats_);
  }
  if (only_counted_ == 0) return {proven_, owed_tombstone_};
  if (has_count_ended_on_row_ && !has_found_any_) {
    log::warn("Kafka no longer has the connector's last records, so the cursor is by its count");
    return {counted_};
  }
  log::warn(
      "the stored position seems to count {} changes that Kafka does not have; if the connector "
      "did send them, they will be sent again",
      only_counted_);
  return {proven_};
}

}  // namespace tailrace::migrate
