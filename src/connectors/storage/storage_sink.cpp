#include "connectors/storage/storage_sink.h"

#include <fmt/core.h>

#include <cassert>
#include <optional>
#include <utility>

#include "base/crash_point.h"
#include "base/error.h"
#include "connectors/storage/file_batch.h"
#include "connectors/storage/notes.h"
#include "connectors/storage/output_search.h"
#include "connectors/storage/publisher.h"
#include "format/parquet/file.h"

// A commit stages its files out of sight, stores the checkpoint, and then publishes them.
//
// Exactly once:
//   1. A file is published only after a checkpoint that lists it as pending is stored. So what
//      follows the checkpoint, which the feed will write again, has never been visible.
//   2. A file is whole and durable before a checkpoint lists it, and leaves that list only when it
//      is durably published. So what precedes the checkpoint is visible or can be made so. If the
//      store has lost it, we stop.
//   3. Publishing consumes the staged file, so doing it again shows nothing again.
//   4. Only what no checkpoint can list is discarded: by recovery, what lower epochs staged, once
//      the list is published (the CheckpointStore refuses their checkpoints by then); by a run that
//      ends, its own files, unless it has offered them to the CheckpointStore, whose failure may
//      hide a success, or is still publishing some.
//   5. Whatever is staged can be found again: the store lists it, or its name was noted first.
//      Azure's blocks cannot be discarded, and expire instead.
//
// Order. Let C be the last checkpoint's clock and D the next one's; D > C if there are files.
//   6. The commit's data files are named for C + 1 tick, and its .RESOLVED file for D. As
//      C + 1 <= D < D + 1, and `-` sorts before `.`, the data sorts before that marker, and both
//      before the next commit's files, whichever run writes those. Partition folders are a prefix
//      of the same time, and their format cannot change.
//   7. A commit's names come from one run, so they first differ in the counter. That rises with
//      each file opened, and a topic has one open file at a time. So names give a topic's order.
//   8. Files are published one at a time, in name order, and all of a commit's before the next
//      checkpoint is stored. So a reader that has seen a name never finds a new one before it.
//
// Distance. Staging shows nothing, so it needs no order: a remote store sends files and parts side
// by side, and 2 holds because a ticket comes only with a whole file. A commit that may lag is
// published on another thread, while the next one's files are staged. Its list stays in the notes
// until that has ended, and only the feed's thread stores notes and checkpoints. So to recovery, a
// crash meanwhile is one in the middle of publishing, with some more names to discard.
namespace tailrace {
namespace {

// The list of a commit's files is held in memory, and S3's is stored again as it grows.
constexpr std::size_t files_worth_a_commit = 1000;
// A remote store publishes a file in a round trip. So that this overlaps with reading, a commit is
// made once so much is whole, provided that it cuts few files short.
constexpr std::uint64_t bytes_worth_publishing = 96 << 20;
constexpr std::size_t whole_files_per_cut = 4;
constexpr Duration publishing_check_period = std::chrono::milliseconds{20};

class StorageSink final : public MessageSink {
 public:
  StorageSink(std::unique_ptr<ObjectStore> store, StorageSettings settings, MessageShape shape)
      : MessageSink{std::move(shape), Keys::in_value},
        store_{std::move(store)},
        settings_{std::move(settings)},
        publisher_{*store_} {
    if (this->shape().type().has_records()) parquet::require_library();
  }

  ~StorageSink() override {
    try {
      end_publishing();
      if (has_uncommitted_files_) store_->discard(epoch_, notes_.begun);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): recovery tries again.
    }
  }

  void probe() override try { store_->probe(); } catch (const TransientError& error) {
    throw Error{error.what(), error.fix()};
  }

  std::optional<std::string> find_output(const NewFeed& feed) override {
    return find_data_file(*store_, feed);
  }

  Timestamp least_clock(const NewFeed& feed) override { return latest_name_time(*store_, feed); }

  void recover(const SinkRun& run) override {
    set_job(run);
    checkpoints_ = run.store;
    epoch_ = run.epoch;
    notes_ = StorageNotes::parse(run.notes);
    refuse_new_partition_format();
    store_->begin_run(run.job_id, run.epoch);
    finish_last_commit(run.accept_loss);
    discard_earlier_runs();

    // Parquet compresses inside the file.
    const bool has_records = shape().type().has_records();
    const Codec codec = codec_for(has_records ? Compression::none : settings_.compression);
    names_.emplace(settings_.partition_format,
                   fmt::format("{}{}", shape().type().extension, codec.extension), run.epoch);
    batch_.emplace(*store_, *names_, settings_, file_encoding(has_records, settings_.compression),
                   [this](auto names) { record(names); });
    move_clock(run.clock);
  }

  void send(const Message& message) override {
    if (publisher_.has_ended()) end_publishing();
    batch_->write(message);
  }

  Deadline poll() override {
    if (publisher_.has_ended()) end_publishing();
    return publisher_.is_started() ? Steady::now() + publishing_check_period : Deadline::max();
  }

  [[nodiscard]] bool wants_commit() const override {
    if (!batch_) return false;
    if (batch_->closed_files() >= files_worth_a_commit) return true;
    return batch_->closed_bytes() >= bytes_worth_publishing && store_->traits().is_remote &&
           !publisher_.is_started() &&
           batch_->closed_files() >= whole_files_per_cut * batch_->open_file_count();
  }

  void commit_messages(const Commit& commit, Bytes resolved) override {
    std::vector<StagedFile> staged = batch_->finish();
    end_publishing();
    notes_.pending = std::move(staged);
    if (!resolved.empty()) {
      notes_.resolved = {names_->resolved_name(commit.clock), std::string{resolved}};
    }
    if (has_unpublished_files()) {
      assert(commit.clock > clock_);
      deliver(commit);
    } else {
      assert(commit.clock >= clock_);
      checkpoints_->save_checkpoint(commit.checkpoint, notes_.bytes());
    }
    move_clock(commit.clock);
  }

 private:
  [[nodiscard]] bool has_unpublished_files() const {
    return !notes_.pending.empty() || notes_.resolved;
  }

  void move_clock(Timestamp clock) {
    clock_ = clock;
    names_->follow(clock);
  }

  void record(std::span<const std::string> names) {
    has_uncommitted_files_ = true;
    if (store_->traits().needs_names) {
      notes_.begun.insert(notes_.begun.end(), names.begin(), names.end());
      checkpoints_->save_notes(notes_.bytes());
    }
    crash_point("file-recorded");
  }

  void deliver(const Commit& commit) {
    store_->sync();
    crash_point("before-checkpoint");
    has_uncommitted_files_ = false;
    notes_.begun.clear();
    notes_.partition_format = settings_.partition_format;
    checkpoints_->save_checkpoint(commit.checkpoint, notes_.bytes());
    crash_point("after-checkpoint");
    Publisher::Files files{notes_.pending, notes_.resolved, false, "after-first-publish"};
    if (commit.may_lag && store_->traits().is_remote) return publisher_.start(std::move(files));
    publisher_.publish(files);
    crash_point("after-publish");
    forget_pending();
  }

  // Of a commit that lags, if there is one.
  void end_publishing() {
    if (!publisher_.is_started()) return;
    publisher_.wait();
    crash_point("after-publish");
    forget_pending();
  }

  // From here on a consumer may move or delete the files without that looking like a loss.
  void forget_pending() {
    notes_.pending.clear();
    notes_.resolved.reset();
    checkpoints_->save_notes(notes_.bytes());
  }

  void finish_last_commit(bool accept_loss) {
    if (!has_unpublished_files()) return;
    publisher_.publish({notes_.pending, notes_.resolved, accept_loss, "during-recovery"});
    if (accept_loss && store_->traits().needs_names) {
      // Part of a lost file may still be staged.
      for (const StagedFile& file : notes_.pending) notes_.begun.push_back(file.name);
    }
    forget_pending();
  }

  void discard_earlier_runs() {
    const bool found = epoch_ > 0 && store_->discard(epoch_ - 1, notes_.begun);
    if (found || !notes_.begun.empty()) crash_point("during-recovery");
    if (notes_.begun.empty()) return;
    notes_.begun.clear();
    checkpoints_->save_notes(notes_.bytes());
  }

  void refuse_new_partition_format() const {
    const std::string& used = notes_.partition_format;
    if (used.empty() || used == settings_.partition_format) return;
    throw Error{fmt::format("this feed has written files with partition_format={}, and names with "
                            "partition_format={} would not sort in order with those",
                            used, settings_.partition_format),
                Fix{fmt::format("keep partition_format={}, or use another folder", used)}};
  }

  std::unique_ptr<ObjectStore> store_;
  StorageSettings settings_;
  Publisher publisher_;

  // Set by `recover`.
  CheckpointStore* checkpoints_ = nullptr;
  std::uint64_t epoch_ = 0;
  Timestamp clock_;
  StorageNotes notes_;
  std::optional<FileNames> names_;
  std::optional<FileBatch> batch_;
  bool has_uncommitted_files_ = false;
};

}  // namespace

std::unique_ptr<MessageSink> make_storage_sink(std::unique_ptr<ObjectStore> store,
                                               const StorageSettings& settings,
                                               const MessageShape& shape) {
  return std::make_unique<StorageSink>(std::move(store), settings, shape);
}

}  // namespace tailrace
