#include "compat/adopt/cursor_search.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace tailrace::migrate {

void CursorSearch::begin(const TransactionInfo& transaction) {
  is_counting_ = !std::exchange(has_begun_, true) && stored_.is_inside(transaction);
}

bool CursorSearch::meet(const Change& change, const std::optional<RecordIds>& ids) {
  using enum StoredPosition::Row;
  const bool is_first_half = change.is_half_of_update && change.kind == Change::Kind::remove;
  if (is_first_half || !change.is_half_of_update) {
    standing_ = is_counting_ ? stored_.standing_of(*change.origin) : unsent;
    is_counting_ = standing_ == sent;
    has_count_ended_on_row_ |= standing_ == last_sent;
    is_row_counted_ = standing_ != unsent;
    row_since_ = is_row_counted_ ? WallTime{} : after_stored_records();
  }
  // A change that has no record goes with the next. The connector stores a position for a record
  // that it drops too, and so may have stopped before the other half.
  if (ids ? ids->empty() : is_first_half) {
    if (is_first_half && standing_ == last_sent) has_count_ended_on_row_ = false;
    return false;
  }

  const auto [found, is_whole] = ids ? count_sent(change, *ids) : Sent{};
  has_found_any_ |= found != 0;
  // Both halves have one position, and the connector may have stopped between them.
  if (is_whole && standing_ == last_sent) standing_ = unsent;
  if (has_stopped_) {
    if (found != 0) ++repeats_;
  } else if (found != 0 && !is_whole) {
    if (std::exchange(only_counted_, 0) != 0) proven_ = counted_;
    begun_change_ = name_of(*change.origin);
    begun_records_ = found;
    stop_here();
  } else if (is_whole || (standing_ != unsent && stored_.is_exact)) {
    only_counted_ = 0;
  } else if (standing_ != unsent) {
    ++only_counted_;
  } else {
    stop_here();
  }
  return !has_stopped_;
}

CursorSearch::Sent CursorSearch::count_sent(const Change& change, const RecordIds& ids) {
  std::size_t found = 0;
  for (const RecordId& id : ids) {
    if (!has_stopped_) records_.add_topic(id.topic);
    if (!(id.is_unique ? records_.take(id) : take_alike(change, id)))
      return {found + (records_.lacks_tombstone(id) ? 1 : 0), false};
    found += id.records;
  }
  return {found, true};
}

bool CursorSearch::take_alike(const Change& change, const RecordId& id) {
  if (has_stopped_) return false;
  const std::optional<WallTime> sent_at = records_.take_alike(id, row_since_);
  if (!sent_at) {
    may_repeat_ |=
        !is_row_counted_ && records_.has_alike(id, change.origin->transaction->commit_time);
  } else if (is_row_counted_) {
    row_since_ = *sent_at;
    last_stored_record_ = std::max(last_stored_record_, sent_at);
  } else if (!before_alike_) {
    before_alike_ = proven_;
  }
  return sent_at.has_value();
}

WallTime CursorSearch::after_stored_records() const {
  if (!last_stored_record_ || only_counted_ != 0 || !records_.has_producers_times())
    return WallTime::max();
  return *last_stored_record_ + std::chrono::milliseconds{1};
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
  const bool has_strays = records_.count_untaken(after_stored_records()) != 0;
  if (has_strays || may_repeat_) {
    log::warn(
        "changes after the cursor may be in Kafka already, and will be sent again, as unwrapped "
        "records do not name their change; to avoid that, start the connector and stop it cleanly");
  }
  if (has_strays && before_alike_) return {*before_alike_};
  if (only_counted_ == 0) return {proven_, begun_change_, begun_records_};
  if (has_count_ended_on_row_ && !has_found_any_) {
    log::warn(
        "Kafka no longer has the connector's last records, or not as we would write them, so the "
        "cursor is by its count");
    return {counted_};
  }
  log::warn(
      "the stored position seems to count {} changes that Kafka does not have; if the connector "
      "did send them, they will be sent again",
      only_counted_);
  return {proven_};
}

}  // namespace tailrace::migrate
