#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "change/table_schema.h"
#include "change/timestamp.h"
#include "format/routing.h"
#include "sink/new_feed.h"

namespace tailrace {

// The views last for one call.
struct Message {
  std::string_view topic;
  std::uint32_t schema_version = 1;  // Of the topic. It only rises.
  Bytes value;                       // Without a newline. Empty for a null one.
  Bytes key;                         // For a sink that needs keys. Empty for a null one.
  const TableName* table = nullptr;
  bool is_row = true;  // The others, DDL and markers, stand in order with all of a table's rows.
  const Routing* routing = nullptr;  // In a borrowed envelope.
};

// The sink cannot take this one message or change, and is as it was before.
class MessageRefused : public Error {
 public:
  using Error::Error;
};

// What a sink may keep in the job's store. A call that returns is durable. Calls throw Error once
// a later epoch has taken the job.
class Ledger {
 public:
  virtual ~Ledger() = default;

  // Replaces the sink's notes: bytes of its own, which the next run gets back.
  virtual void save_notes(Bytes notes) = 0;
  // Replaces the checkpoint and the notes in one step.
  virtual void save_checkpoint(Bytes checkpoint, Bytes notes) = 0;
};

// One run of one job, from a start to the next failure or stop.
struct SinkRun {
  std::uint64_t job_id = 0;  // Random, so unique across stores too.
  std::uint64_t epoch = 0;   // Higher than any earlier run's.
  Ledger* ledger = nullptr;  // Outlives the run.
  std::string notes;         // As last saved; empty at first.
  // The stored checkpoint's clock. Every message of this run is later.
  Timestamp clock;
  // Someone has decided to go on without what GapError::Kind::lost_output reported.
  bool accept_loss = false;
};

struct Commit {
  Bytes checkpoint;  // Opaque.
  // No message so far is later, and all to come are. It rises with each commit that has messages
  // or `resolved`.
  Timestamp clock;
  Bytes resolved;                        // A resolved message for `clock`, or empty.
  std::vector<std::string_view> topics;  // With `resolved`: all that the feed has now.
  // A scan goes on, and nobody waits for this commit. So it may be finished after the call.
  bool may_lag = false;
};

// What the store holds after a sink has brought it up to date.
struct KeptCheckpoint {
  std::string checkpoint;
  std::string notes;
};

class TableSink;

// A destination. Used from one thread; a call that blocks is the back-pressure.
//
// After any call throws but for MessageRefused, the feed destroys the sink, makes another and
// recovers from the stored checkpoint: after a wait for TransientError, or once someone has acted
// for any other Error. Messages not yet committed may be lost then, as they will be written again.
class Sink {
 public:
  virtual ~Sink() = default;

  // Proves that the destination can be written, leaving nothing there that a reader would see.
  // Gives up soon, and then never with a TransientError.
  virtual void probe() = 0;

  // Describes something that the destination holds, or is about to show, for the tables of a feed
  // that has written nothing yet.
  [[nodiscard]] virtual std::optional<std::string> find_output(const NewFeed& /*feed*/) {
    return std::nullopt;
  }
  // For a feed that carries on another's work: its clock must start no earlier than this, or
  // readers that go by name would pass over its first output.
  [[nodiscard]] virtual Timestamp least_clock(const NewFeed& /*feed*/) { return {}; }

  // For a sink that commits the checkpoint with its messages: shuts out earlier runs, and if the
  // store's checkpoint is not the one there, saves and returns that. `recover` does this if need
  // be.
  virtual std::optional<KeptCheckpoint> take_over(const SinkRun& /*run*/) { return std::nullopt; }

  // Comes before any `write`. Finishes what the last checkpoint counts as delivered, and discards
  // what earlier runs wrote after it.
  virtual void recover(const SinkRun& run) = 0;

  [[nodiscard]] virtual bool needs_keys() const { return false; }
  // Readers see messages before their commit, and so again after a failure.
  [[nodiscard]] virtual bool may_repeat() const { return false; }
  // If not null, it takes the changes themselves through that, and no messages.
  [[nodiscard]] virtual TableSink* tables() { return nullptr; }

  virtual void write(const Message& message) = 0;

  // The source has gone quiet: pass on whatever needs no commit.
  virtual void idle() {}
  // When `idle` should be called again at the latest.
  [[nodiscard]] virtual Deadline idle_again() const { return Deadline::max(); }

  // What it tracks until the next commit has grown large, so that commit should come early.
  [[nodiscard]] virtual bool wants_commit() const { return false; }

  // Delivers the messages so far and stores the checkpoint, both or neither.
  virtual void commit(const Commit& commit) = 0;
};

}  // namespace tailrace
