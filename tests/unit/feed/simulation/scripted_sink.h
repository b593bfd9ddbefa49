#pragma once

#include "feed/simulation/world.h"

// A store and the three kinds of sink, each of which can fail before and after it acts.
namespace tailrace::simulation {

// A row as a reader sees it, a scan's marker, or `resolved`.
struct Seen {
  Write write;
  Timestamp stamp;
  bool is_scanned = false;
  std::vector<Value> before;
  std::vector<Value> after;
  std::optional<TableEvent::Kind> marker;
  bool is_resolved = false;
};

// Has only the parts that it was told to add.
class KeptParts {
 public:
  explicit KeptParts(Flaw flaw) : flaw_{flaw} {}

  StoredCheckpoint read() {
    auto list = std::make_shared<CheckpointParts>();
    for (const auto& [digest, content] : parts_) list->push_back({digest, content});
    StoredCheckpoint checkpoint{record_, std::move(list)};
    held_ = HeldParts{checkpoint};
    return checkpoint;
  }

  void write(const StoredCheckpoint& checkpoint) {
    record_ = checkpoint.record;
    held_.update(checkpoint, [&](HeldParts::Difference difference) {
      if (flaw_ == Flaw::lost_part && !difference.added.empty()) difference.added.pop_back();
      for (const auto& [digest, content] : difference.added) parts_[digest] = content;
      for (const std::string& digest : difference.dropped) parts_.erase(digest);
    });
  }

 private:
  Flaw flaw_;
  std::string record_;
  std::map<std::string, std::string> parts_;
  HeldParts held_;
};

class ScriptedStore final : public FeedStore {
 public:
  explicit ScriptedStore(World& world) : world_{world}, checkpoint_{world.flaw} {}

  [[nodiscard]] std::uint64_t job_id() const override { return 1; }
  StoredFeed begin_epoch() override { return {++epoch_, checkpoint_.read(), notes_, pause_}; }
  void save_notes(Bytes notes) override { notes_ = notes; }
  void save_pause(Bytes pause, std::string_view /*message*/) override { pause_ = pause; }
  [[nodiscard]] std::filesystem::path cache_folder() const override { return folder; }
  void record_decision(std::string_view /*text*/) override {}

  void save_checkpoint(const StoredCheckpoint& checkpoint, Bytes notes) override {
    world_.step();
    checkpoint_.write(checkpoint);
    notes_ = notes;
    world_.step();
  }

  std::filesystem::path folder;

 private:
  World& world_;
  std::uint64_t epoch_ = 0;
  KeptParts checkpoint_;
  std::string notes_;
  std::string pause_;
};

enum class Protocol {
  staged,         // As files: stage, store the checkpoint, publish.
  transactional,  // As Kafka and MySQL: the rows and the checkpoint at once, and then the store.
  repeating,      // As webhooks: readers see each row at once.
};

// What outlives any one sink.
struct Destination {
  Protocol protocol;
  KeptParts checkpoint;
  std::vector<Seen> visible;
  std::map<std::string, std::vector<Seen>> staged;
  int commits = 0;
};

class ScriptedSink final : public Sink {
 public:
  ScriptedSink(World& world, Destination& destination) : world_{world}, to_{destination} {}

  void probe() override {}

  std::optional<KeptCheckpoint> take_over(const SinkRun& run) override {
    world_.step();
    const StoredCheckpoint kept = to_.checkpoint.read();
    if (kept.empty() || world_.flaw == Flaw::repeated_commit) return std::nullopt;
    run.store->save_checkpoint(kept, "");
    return KeptCheckpoint{kept};
  }

  void recover(const SinkRun& run) override {
    world_.step();
    store_ = run.store;
    if (world_.flaw != Flaw::lost_commit) publish(run.notes);
    to_.staged.clear();
  }

  std::size_t write(const RowEvent& event) override {
    world_.step();
    const Row row = event.change.keyed_row();
    if (row.size() != event.change.schema->columns.size() || event.change.schema->find("secret"))
      throw std::runtime_error{"an excluded column has come"};
    const bool is_removal = event.change.kind == Change::Kind::remove;
    const Write write{is_removal ? Write::Kind::remove : Write::Kind::put,
                      number_of(event.change.schema->name), row[0].as_int(), row.back().as_int()};
    const Row before = event.change.kind == Change::Kind::insert ? Row{} : event.change.before;
    const Row after = is_removal ? Row{} : row;
    show({write,
          event.stamp.updated,
          event.is_scanned,
          {before.begin(), before.end()},
          {after.begin(), after.end()}});
    // A large row makes the feed look up from a transaction, and commit inside it.
    return world_.below(4) == 0 ? 1 << 20 : 10;
  }

  std::size_t write(const TableEvent& event) override {
    using enum TableEvent::Kind;
    if (event.kind == scan_begin || event.kind == scan_end)
      show({.write = {.table = number_of(*event.table)},
            .stamp = event.stamp.updated,
            .marker = event.kind});
    return 0;
  }

  [[nodiscard]] bool wants_commit() const override { return open_.size() >= 3; }

  void commit(const Commit& commit) override {
    world_.step();
    if (commit.is_resolved) open_.push_back({.stamp = commit.clock, .is_resolved = true});
    const std::string name = std::to_string(++to_.commits);
    to_.staged[name] = std::exchange(open_, {});
    // A new feed's first commit goes to the store alone, as it does in Kafka.
    if (to_.protocol == Protocol::transactional &&
        (has_committed_ || !to_.checkpoint.read().empty())) {
      to_.checkpoint.write(commit.checkpoint);
      publish(name);
    }
    store_->save_checkpoint(commit.checkpoint, name);
    publish(name);
    has_committed_ = true;
  }

 private:
  void show(Seen seen) {
    (to_.protocol == Protocol::repeating ? to_.visible : open_).push_back(std::move(seen));
  }

  void publish(const std::string& name) {
    const auto rows = to_.staged.extract(name);
    if (rows) to_.visible.insert(to_.visible.end(), rows.mapped().begin(), rows.mapped().end());
  }

  World& world_;
  Destination& to_;
  CheckpointStore* store_ = nullptr;
  std::vector<Seen> open_;
  bool has_committed_ = false;
};

}  // namespace tailrace::simulation
