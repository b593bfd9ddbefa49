#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "connectors/storage/storage_sink.h"
#include "sinks/places.h"

namespace tailrace {

// Called before and after each call that a sink makes to its store or its CheckpointStore, with
// names like "before publish". It may throw. The calls of a sink's two threads take turns.
using Watcher = std::function<void(std::string_view step)>;

class Steps {
 public:
  Steps(const Watcher& watcher, std::string call) : watcher_{watcher}, call_{std::move(call)} {
    watcher_("before " + call_);
  }
  ~Steps() noexcept(false) {
    if (std::uncaught_exceptions() == unwinding_) watcher_("after " + call_);
  }

 private:
  static inline std::recursive_mutex turns;

  std::unique_lock<std::recursive_mutex> turn_{turns};
  const Watcher& watcher_;
  std::string call_;
  int unwinding_ = std::uncaught_exceptions();
};

class WatchedUpload final : public Upload {
 public:
  WatchedUpload(std::unique_ptr<Upload> real, const Watcher& watcher)
      : real_{std::move(real)}, watcher_{watcher} {}

  void append(Bytes bytes) override { Steps{watcher_, "append"}, real_->append(bytes); }
  void finish() override { Steps{watcher_, "finish"}, real_->finish(); }
  std::string ticket() override { return real_->ticket(); }

 private:
  std::unique_ptr<Upload> real_;
  const Watcher& watcher_;
};

class WatchedStore : public ObjectStore {
 public:
  WatchedStore(std::unique_ptr<ObjectStore> real, const Watcher& watcher)
      : real_{std::move(real)}, watcher_{watcher} {}

  [[nodiscard]] Traits traits() const override { return real_->traits(); }
  [[nodiscard]] std::string place_of(const std::string& name) const override {
    return real_->place_of(name);
  }
  void probe() override { Steps{watcher_, "probe"}, real_->probe(); }
  void list(const std::string& stem, const NameVisitor& visit) override {
    real_->list(stem, visit);
  }
  std::vector<Unpublished> list_staged() override { return real_->list_staged(); }
  void begin_run(std::uint64_t job, std::uint64_t epoch) override { real_->begin_run(job, epoch); }
  std::unique_ptr<Upload> stage(const std::string& name) override {
    std::unique_ptr<Upload> upload;
    Steps{watcher_, "stage"}, upload = real_->stage(name);
    return std::make_unique<WatchedUpload>(std::move(upload), watcher_);
  }
  Outcome publish(const StagedFile& file) override {
    return Steps{watcher_, "publish"}, real_->publish(file);
  }
  std::unique_ptr<Upload> create(const std::string& name) override { return real_->create(name); }
  std::optional<std::string> read(const std::string& name, std::uint64_t offset,
                                  std::size_t size) override {
    return real_->read(name, offset, size);
  }
  bool put(const std::string& name, Bytes contents) override {
    return Steps{watcher_, "put"}, real_->put(name, contents);
  }
  void replace(const std::string& name, Bytes contents) override {
    Steps{watcher_, "replace"}, real_->replace(name, contents);
  }
  void remove(const std::string& name) override { Steps{watcher_, "remove"}, real_->remove(name); }
  void abandon(const std::string& stem) override { real_->abandon(stem); }
  void sync() override { Steps{watcher_, "sync"}, real_->sync(); }
  bool discard(std::uint64_t last_epoch, std::span<const std::string> names) override {
    return Steps{watcher_, "discard"}, real_->discard(last_epoch, names);
  }

 private:
  std::unique_ptr<ObjectStore> real_;
  const Watcher& watcher_;
};

// One job: its stored state, and the runs that start from that.
struct Job {
  class Run final : public CheckpointStore {
   public:
    explicit Run(Job& job) : job_{job}, epoch_{++job.epoch}, notes_{job.notes} {
      sink = make_storage_sink(std::make_unique<WatchedStore>(job.place.connect(), job.watcher),
                               job.settings, job.shape);
    }
    ~Run() override { sink.reset(); }

    void recover(bool accept_loss = false) {
      sink->recover({job_.id, epoch_, this, notes_, {}, job_.clock(), accept_loss});
    }
    void write(std::string_view topic, Bytes value, std::uint32_t schema_version = 1) const {
      sink->send({topic, schema_version, value});
    }
    // The checkpoint is a number, and the clock that many seconds.
    void commit(int number, Bytes resolved = {}) const {
      sink->commit_messages({.checkpoint = {std::to_string(number)},
                             .clock = clock_at(number),
                             .is_resolved = !resolved.empty(),
                             .may_lag = job_.may_lag},
                            resolved);
    }

    void save_notes(Bytes new_notes) override {
      const Steps steps{job_.watcher, "save_notes"};
      save(job_.checkpoint, new_notes);
    }
    void save_checkpoint(const StoredCheckpoint& number, Bytes new_notes) override {
      const Steps steps{job_.watcher, "save_checkpoint"};
      save(std::stoi(number.record), new_notes);
    }

    std::unique_ptr<MessageSink> sink;

   private:
    void save(int number, Bytes new_notes) {
      if (job_.epoch != epoch_) throw Error{"a later epoch has the job"};
      job_.checkpoint = number;
      job_.notes = new_notes;
    }

    Job& job_;
    std::uint64_t epoch_;
    std::string notes_;
  };

  // 2023-11-27 23:59:58 at 0, so that a few commits cross midnight.
  static Timestamp clock_at(int seconds) {
    return {WallTime{std::chrono::seconds{1701129598 + seconds}}};
  }
  [[nodiscard]] Timestamp clock() const { return clock_at(checkpoint); }

  [[nodiscard]] std::unique_ptr<Run> start(bool accept_loss = false) {
    auto run = std::make_unique<Run>(*this);
    run->recover(accept_loss);
    return run;
  }

  Place& place;
  std::uint64_t id = 0xabc;
  StorageSettings settings;
  MessageShape shape;
  bool may_lag = false;
  Watcher watcher = [](std::string_view) {};

  std::uint64_t epoch = 8;  // Soon 10, which sorts before 9 as text.
  int checkpoint = 0;
  std::string notes;
};

}  // namespace tailrace
