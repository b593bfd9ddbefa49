#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "change/schema_cache.h"
#include "feed/checkpoint/checkpoint.h"
#include "feed/options.h"
#include "feed/store.h"

namespace tailrace {

// Writes the rows that the sink refuses into files of their own, through a second sink.
//
// Exactly once: that sink stages its files, has its notes stored, and then publishes them. Its
// notes go into the feed's checkpoint, which the feed's own sink commits with its messages. So the
// commit that passes a row also lists its file, and a row that is read again has no file yet.
//
// Used from one thread. It fails as a Sink does.
class DeadLetters final : private CheckpointStore {
 public:
  struct Run {
    std::uint64_t job_id = 0;
    std::uint64_t epoch = 0;
    std::stop_token stop;
  };

  DeadLetters(const FeedOptions& options, Run run, Checkpoint& state)
      : options_{options}, run_{std::move(run)}, state_{state} {}

  // Publishes what the checkpoint lists, and takes that out of it. Throws TableError if it is lost.
  void recover(bool accept_loss);

  // Returns how many bytes it has added to the next commit.
  std::size_t write(const RowEvent& row, const RowRefused& refusal);
  [[nodiscard]] std::uint64_t uncommitted() const { return uncommitted_; }
  [[nodiscard]] bool wants_commit() const { return sink_ && sink_->wants_commit(); }

  // `commit_feed` must make the checkpoint durable. Afterwards that lists nothing again.
  void commit(std::function<void()> commit_feed);

 private:
  // A schema without the columns that the feed's own messages do not show.
  struct Shown {
    SchemaPtr schema;
    std::vector<std::size_t> withheld;
  };

  void save_notes(Bytes /*notes*/) override {}
  void save_checkpoint(const StoredCheckpoint& checkpoint, Bytes notes) override;

  void open(SinkRun run);
  [[nodiscard]] Shown shown_of(const TableSchema& schema) const;

  const FeedOptions& options_;
  Run run_;
  Checkpoint& state_;
  SchemaCache<Shown> shown_;
  std::function<void()> commit_feed_;
  Timestamp first_time_;
  std::uint64_t uncommitted_ = 0;
  std::string first_cause_;
  std::unique_ptr<Sink> sink_;  // Only for a commit that has letters.
};

// The cause and the fix of an error of the letters' sink, so that neither seems to be about the
// feed's.
[[nodiscard]] std::pair<std::string, Fix> about_dead_letters(const Error& error);
// As Sink::probe, if the feed has any.
void probe_dead_letters(const FeedOptions& options, const std::stop_token& stop);

// As DeadLetters::recover, if `state` lists any; then it stores `state`.
void publish_pending_letters(const FeedOptions& options, FeedStore& store, const StoredFeed& stored,
                             Checkpoint& state, bool accept_loss, const std::stop_token& stop);

}  // namespace tailrace
