#pragma once

#include "base/workers/wait.h"
#include "feed/checkpoint/checkpoint.h"
#include "feed/options.h"

namespace tailrace {

// When a feed commits, sends `resolved`, and reads the source's clock.
class CommitSchedule {
 public:
  // What a commit would hold.
  struct Waiting {
    bool messages = false;
    bool resolved = false;
    bool progress = false;  // The position or the clock may have moved.
  };

  CommitSchedule(const FeedOptions& options, bool durable, Deadline now);

  // Deadline::max() while there is nothing to commit.
  [[nodiscard]] Deadline next_commit(Waiting waiting) const;
  // A commit inside a transaction can hold no `resolved`, so it is put off a while for the
  // transaction's end.
  [[nodiscard]] bool is_overdue(Waiting waiting, Deadline now) const {
    return now - next_commit(waiting) >= row_gap_;
  }
  void note_commit(Waiting held, Deadline now);

  // Whether the clock is far enough past the last `resolved` for another.
  [[nodiscard]] bool is_worth_resolving(const Checkpoint& state, Deadline now) const;
  [[nodiscard]] bool may_resolve(Deadline now) const { return now >= next_resolved_; }

  // How often an idle feed's clock should move. Nothing if nobody would see it.
  [[nodiscard]] std::optional<Duration> tick_period() const;

 private:
  bool durable_;
  Duration row_gap_;
  std::optional<Duration> resolved_gap_;  // By the feed's clock.
  Duration resolved_period_;              // By real time, so that catching up sends no flood.
  Deadline next_rows_;
  Deadline next_resolved_;
  Deadline next_progress_;
};

}  // namespace tailrace
