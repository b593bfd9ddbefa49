#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "base/workers/wait.h"
#include "change/change.h"
#include "change/derivation.h"
#include "change/position/position.h"
#include "change/timestamp.h"
#include "feed/checkpoint/stored_checkpoint.h"
#include "feed/new_feed.h"
#include "feed/routing/open_transaction.h"

namespace tailrace {

// The time and the position of a row or an event. `position` is empty unless the sink
// `needs_position`.
struct Stamp {
  Timestamp updated;
  std::string_view position;
};

// The feed's name for a table, and the number of that name's schema, which only rises.
struct Topic {
  std::string_view name;
  std::uint32_t schema_version = 1;
};

// What the options for outboxes have taken from a row.
struct RowRoute {
  bool has_topic = false;  // The row has named its topic, so one schema may have many.
  SchemaPtr key_schema;    // If set, the message's key is that of this schema.
  std::span<const std::pair<std::string, std::string>> headers;
};

// A row, after the projection. Valid for one call, but its schema may be kept.
struct RowEvent {
  const Change& change;
  Topic topic;
  const Stamp& stamp;
  bool is_scanned = false;
  const RowRoute* route = nullptr;
  std::string_view refusal;  // Of a dead letter: why the feed's own sink does not take it.
};

// What else happens to a table, in order with its rows. Valid for one call.
struct TableEvent {
  enum class Kind { ddl, gap, scan_begin, scan_end, cascade, transaction_end };

  Kind kind;
  const TableName* table = nullptr;  // Null for a gap that may be in any, and a transaction's end.
  const Notice* notice = nullptr;    // Of DDL, a gap and a cascade.
  bool is_rescan = false;
  Stamp stamp;
  Topic topic;
  std::span<const Topic> destinations;           // If any, it goes to these, and not to `topic`.
  const OpenTransaction* transaction = nullptr;  // Of its end.
  // For a sink that keeps tables and repeats no DDL, after DDL and at a scan's end: the schema that
  // the table's rows now have. Null if that is unknown, or there is no such table.
  SchemaPtr schema;

  // For a format, which gets the event for one destination at a time.
  [[nodiscard]] const Topic& destination() const {
    return destinations.empty() ? topic : destinations.front();
  }
};

// The topic of a gap that may be in any table.
inline constexpr std::string_view any_topic = "*.*";

// The sink cannot take this row or event, nor perhaps others of its table. The sink's state is
// unchanged.
class Refused : public Error {
 public:
  using Error::Error;
};

// The sink may well take the table's other rows.
class RowRefused : public Refused {
 public:
  using Refused::Refused;
};

// What a sink may keep in the job's store. A call that returns is durable. Calls throw Error once
// a later epoch has taken the job.
class CheckpointStore {
 public:
  virtual ~CheckpointStore() = default;

  // Replaces the sink's notes: bytes of its own, which the next run gets back.
  virtual void save_notes(Bytes notes) = 0;
  // Replaces the checkpoint and the notes in one step.
  virtual void save_checkpoint(const StoredCheckpoint& checkpoint, Bytes notes) = 0;
  // False while a release that cannot read a checkpoint's parts may get the job.
  [[nodiscard]] virtual bool takes_parts() { return true; }
  // This job's own, on this machine, for what can be made again. It need not be there yet. Empty if
  // the job ends with the process.
  [[nodiscard]] virtual std::filesystem::path cache_folder() const { return {}; }
  // The same, for what the job should take along to another node.
  [[nodiscard]] virtual std::filesystem::path shared_folder() const { return cache_folder(); }
};

class Source;
struct TableFilter;
class Stream;
struct Cascade;

// What a sink that keeps tables may ask of its feed, inside the sink's own calls. A change to the
// scans becomes durable with the next commit.
class FeedControl {
 public:
  virtual ~FeedControl() = default;

  // Those that the feed has listed, or has had rows or DDL of.
  [[nodiscard]] virtual std::vector<TableName> tables() const = 0;
  // As Stream's.
  [[nodiscard]] virtual bool has_later_ddl(const TableName& table) = 0;
  [[nodiscard]] virtual std::shared_ptr<const CascadeGraph> cascade_graph() = 0;
  // Which of the table's rows the feed sends, under its columns' present names. Empty for all.
  [[nodiscard]] virtual std::string predicate_sql(const TableName& table) = 0;

  enum class Scan { none, first_queued, rescan_queued, in_chunks, in_snapshot };
  [[nodiscard]] virtual Scan scan_of(const TableName& table) = 0;
  // Queues a rescan. The table gets no rows until that begins.
  virtual void copy_anew(const TableName& table) = 0;
  // The same, for a table that must be read at one instant.
  virtual void copy_in_snapshot(const TableName& table) = 0;
  // The tables' scans go on under their new names, all at once. Those with none end.
  virtual void move_scans(const std::map<TableName, std::optional<TableName>>& names) = 0;

  // The sink has applied this, perhaps after a chunk of its table was read. Without `where`, it
  // may have changed any row.
  virtual void note_cascade(const Cascade& cascade) = 0;

  // Commits what has been written. Only inside `Sink::prepare_scan`.
  virtual void commit() = 0;
};

// One run of one job, from a start to the next failure or stop.
struct SinkRun {
  std::uint64_t job_id = 0;          // Random, so unique across stores too.
  std::uint64_t epoch = 0;           // Higher than any earlier run's.
  CheckpointStore* store = nullptr;  // Outlives the run.
  std::string notes;                 // As last saved; empty at first.
  StoredCheckpoint checkpoint;
  // That checkpoint's clock. Every message of this run is later.
  Timestamp clock;
  // An operator chose to go on without what GapError::Kind::lost_output reported, or to have a
  // disputed table replaced.
  bool accept_loss = false;

  // For a sink that makes tables. Both outlive the run, and are null in a run that writes nothing.
  Source* source = nullptr;
  const TableFilter* filter = nullptr;
  Stream* stream = nullptr;  // Only for `begin_feed`.
  Derive derive;             // Empty in a feed without a query or masks.
};

struct Commit {
  StoredCheckpoint checkpoint;
  // No message so far is later, and all to come are. The clock rises with each commit that has
  // messages or `resolved`.
  Timestamp clock;
  const Position* position = nullptr;    // That checkpoint's. Null in a feed that only scans.
  bool is_resolved = false;              // Readers are to be told of `clock`.
  std::vector<std::string_view> topics;  // If so: all that the feed has now.
  // A scan goes on, and nobody waits for this commit. So the sink may finish it in the background.
  bool may_lag = false;
};

// What the store holds after a sink has brought it up to date.
struct KeptCheckpoint {
  StoredCheckpoint checkpoint;
  std::string notes;
};

// A destination. Used from one thread; a call that blocks is the back-pressure.
//
// After any call throws anything but Refused, the feed destroys the sink, makes another and
// recovers from the stored checkpoint: after a wait for TransientError, or once an operator has
// acted for any other Error. Messages not yet committed may be lost then, as they will be written
// again.
class Sink {
 public:
  virtual ~Sink() = default;

  // Proves that the destination can be written, leaving nothing there that a reader would see.
  // Gives up soon, and then never with a TransientError.
  virtual void probe() = 0;

  // Before the source is read: asks for what only this destination can keep.
  virtual void widen(TableFilter& /*filter*/) {}

  // Describes something that the destination holds, or is about to show, for the tables of a feed
  // that has written nothing yet.
  [[nodiscard]] virtual std::optional<std::string> find_output(const NewFeed& /*feed*/) {
    return std::nullopt;
  }
  // For a feed that carries on another's work: its clock must start no earlier than this, or
  // readers that go by name would pass over its first output.
  [[nodiscard]] virtual Timestamp least_clock(const NewFeed& /*feed*/) { return {}; }

  // Comes before `recover`, until a new feed has its first checkpoint.
  virtual void begin_feed(const NewFeed& /*feed*/, const SinkRun& /*run*/) {}

  // For a sink that commits the checkpoint with its messages: fences earlier runs. If the
  // destination's checkpoint differs from the store's, saves and returns it. `recover` does this if
  // need be.
  virtual std::optional<KeptCheckpoint> take_over(const SinkRun& /*run*/) { return std::nullopt; }

  // Comes before any `write`. Finishes what the last checkpoint counts as delivered, and discards
  // what earlier runs wrote after it.
  virtual void recover(const SinkRun& run) = 0;

  // These three are for a sink that keeps tables. `start` comes after a run's first commit, and
  // before any `write`. `feed` is valid from then on.
  virtual void start(FeedControl& /*feed*/) {}
  // Just before a scan begins. False if the stream must move on first.
  [[nodiscard]] virtual bool prepare_scan(const TableName& /*table*/, bool /*is_rescan*/) {
    return true;
  }
  // While tables are scanned, after each transaction with cascades: notes them with the feed.
  virtual void report_cascades() {}

  // Both return how many bytes they have added to the next commit: 0 if the sink has no use for it.
  virtual std::size_t write(const RowEvent& row) = 0;
  virtual std::size_t write(const TableEvent& event) = 0;
  // Throws Refused if `write` would, and writes nothing. Only rows with a `route` are checked.
  virtual void check(const RowEvent& /*row*/) {}

  // The source has gone quiet: passes on whatever needs no commit. Returns when to call it again at
  // the latest.
  virtual Deadline poll() { return Deadline::max(); }

  // The sink's uncommitted state has grown large, so the next commit should come early.
  [[nodiscard]] virtual bool wants_commit() const { return false; }

  // Delivers the messages so far and stores the checkpoint, both or neither.
  virtual void commit(const Commit& commit) = 0;
};

}  // namespace tailrace
