// What a commit holds, and how it is made.
#include <algorithm>
#include <utility>

#include "feed/pump.h"

namespace tailrace {
namespace {

// While there is more to read, commits are put off until they take a tenth of the time.
constexpr int work_per_commit = 9;
constexpr Duration longest_commit_delay = std::chrono::seconds{1};
// The store and the monitor learn only of commits that do not lag.
constexpr Duration longest_lag = std::chrono::seconds{5};

}  // namespace

bool Pump::can_resolve() const {
  return setup_.options.resolved && is_at_boundary_ && !state_.is_scanning();
}

bool Pump::has_unsettled_rows() const {
  return writer_.has_uncommitted() || (may_be_lagging_ && state_.scans.empty());
}

CommitSchedule::Waiting Pump::waiting(Deadline now) const {
  return {.messages = has_unsettled_rows(),
          .resolved = can_resolve() && schedule_.is_worth_resolving(state_, now),
          .progress = has_progress_};
}

void Pump::commit_state(const CommitSchedule::Waiting& held, bool may_lag) {
  StoredCheckpoint stored = state_.store([this] { return writer_.takes_parts(); });
  report(false);
  if (has_started_ && !held.messages && !may_be_lagging_ && stored.record == committed_record_)
    return;
  committed_record_ = stored.record;
  writer_.commit({.checkpoint = std::move(stored),
                  .clock = state_.clock,
                  .position = state_.source ? &state_.source->position : nullptr,
                  .is_resolved = held.resolved,
                  .may_lag = may_lag});
  may_be_lagging_ = may_lag && traits_.commits_in_background;
}

void Pump::commit(Resolve resolve, bool may_lag) {
  std::optional<SourceCheckpoint> source;
  if (state_.source) source = held_ ? held_->checkpoint() : stream_.checkpoint();
  if (state_.in_transaction && !source.value().position.is_inside_transaction()) end_transaction();

  const Deadline now = setup_.runtime.now();
  CommitSchedule::Waiting held = waiting(now);
  const Timestamp last_resolved = state_.resolved ? state_.resolved->time : Timestamp{};
  held.resolved = resolve == Resolve::if_new
                      ? can_resolve() && state_.clock > last_resolved
                      : resolve == Resolve::if_due && held.resolved && schedule_.may_resolve(now);
  if (held.resolved) {
    // A sink names a marker by the clock, and it must sort after the last commit's names.
    if (state_.clock == committed_clock_ && !traits_.may_repeat) clock_.step();
    state_.resolved = {state_.clock, source.value()};
  }

  state_.source = std::move(source);
  if (state_.index) state_.index->derived_rows = origins_.derived_rows();
  writer_.use_sink([&](Sink&) { index_.sync(); });
  if (writer_.has_letters()) {
    writer_.commit_letters([&] { commit_state(held, false); });
    // From this commit on, a reader may take their files without that looking like a loss.
    commit_state({}, false);
  } else {
    commit_state(held, may_lag);
  }
  index_.release();
  if (!may_be_lagging_ || !state_.scans.empty())
    setup_.monitor->note_commit(state_, std::exchange(has_started_, true));
  committed_clock_ = state_.clock;
  after_uncommitted_.reset();
  has_progress_ = false;
  const Deadline done = setup_.runtime.now();
  schedule_.note_commit(held, done);
  if (!may_be_lagging_) lag_until_ = done + longest_lag;
  busy_until_ = done + std::min(work_per_commit * (done - now), longest_commit_delay);
}

}  // namespace tailrace
