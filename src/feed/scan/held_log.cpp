#include "feed/scan/held_log.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace tailrace {

bool HeldLog::is_needed(const FeedOptions& options, const Checkpoint& state, bool has_end_time) {
  return !options.routing.key_column.empty() && state.source && state.is_scanning() &&
         (!state.index || state.index->doubted.empty()) && !has_end_time &&
         !state.awaits_full_rescan && state.skipped.empty() &&
         std::ranges::none_of(state.scans, [](const auto& scan) { return scan.second.is_rescan; });
}

HeldLog::HeldLog(const FeedOptions& options, const Checkpoint& state, SourceCheckpoint at)
    : options_{options}, state_{state}, at_{std::move(at)} {
  for (const auto& [number, scan] : state.scans) changed_.try_emplace(scan.table);
}

bool HeldLog::may_change_scanned_rows(const Notice& notice) const {
  if (notice.kind == Notice::Kind::cascade && options_.on_cascade == OnGap::skip) return false;
  if (notice.kind == Notice::Kind::altered && !notice.schema_change.changes_keys) return false;
  return !notice.table || std::ranges::any_of(state_.scans, [&](const auto& scan) {
    return scan.second.table.is_within(*notice.table);
  });
}

void HeldLog::note(const Change& change, bool replaces_row) {
  has_passed_changes_ = true;
  if (change.kind == Change::Kind::notice) {
    if (may_change_scanned_rows(*change.notice))
      give_up("DDL, a cascade or a gap has come during the scan");
    return;
  }
  const auto found = changed_.find(change.schema->name);
  if (!replaces_row || found == changed_.end()) return;
  ChangedKeys& keys = found->second;
  key_bytes_ -= keys.bytes();
  keys.add(change.schema, change.keyed_row());
  key_bytes_ += keys.bytes();
  if (key_bytes_ > most_key_bytes) give_up("too many rows have changed during the scan");
}

ChangedKeys* HeldLog::changed_in(const TableName& table) {
  const auto found = changed_.find(table);
  return found == changed_.end() || found->second.empty() ? nullptr : &found->second;
}

void HeldLog::give_up(std::string_view why) {
  if (is_given_up_) return;
  is_given_up_ = true;
  log::warn("new rows may overtake the scanned ones that have the same key_column: {}", why);
}

}  // namespace tailrace
